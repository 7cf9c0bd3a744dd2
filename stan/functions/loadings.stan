// Three or more raters share one factor per item. Rater r's log signal-to-noise ratio is a level,
// common to the raters, plus their own precision[r].

/**
 * The loadings (patterns by raters) at which the raters' mean correlation, weighted by the
 * products of their SDs, equals `cor`. Its logit is nearly linear in the level, with slope up to
 * about 1, so two steps at that slope and four of Newton's find the level.
 */
matrix loadings(vector cor, matrix sigma, vector precision) {
  int G = rows(sigma);
  int R = cols(sigma);
  vector[R] ones = rep_vector(1, R);
  row_vector[R] noise = exp(-precision)';
  vector[G] total = square(sigma * ones) - square(sigma) * ones;
  vector[G] goal = logit(cor);
  vector[G] level = goal;
  for (pass in 1:6) {
    matrix[G, R] signal = inv(1 + exp(-level) * noise);
    matrix[G, R] part = sigma .* sqrt(signal);
    vector[G] parts = part * ones;
    vector[G] now = (square(parts) - square(part) * ones) ./ total;
    if (pass <= 2) {
      level += goal - logit(now);
    } else {
      matrix[G, R] growth = part .* (1 - signal);
      level += (goal - logit(now)) .* now .* (1 - now) .* total
               ./ (parts .* (growth * ones) - (part .* growth) * ones);
    }
  }
  return inv_sqrt(1 + exp(-level) * noise);
}
