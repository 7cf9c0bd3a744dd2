// From innovations to the standard normal effects that ratings share. Each function returns a row for each
// effect: its value, and the diagonal of the map's Jacobian. Needs conditioning.stan.

/**
 * Two raters in clusters: the clusters' effects on the sum of the standardised scores, then on their
 * difference. Rows of the arguments are pairs, sorted by cluster.
 * @param x1, x2 The standardised pseudo-scores
 * @param v1, v2, v12 Their variances and covariance given the cluster
 * @param alpha, beta The loadings of the two effects; the second rater's on the difference is -beta
 * @param count The items that each row stands for
 * @param innovation One for each effect
 * @param cluster_end The last row of each cluster
 */
matrix pair_cluster_effects(vector x1, vector x2, vector v1, vector v2, vector v12, vector alpha, vector beta,
                            data vector count, vector innovation, data array[] int cluster_end) {
  int n = rows(x1);
  int C = size(cluster_end);
  vector[n] weight = count ./ (v1 .* v2 - square(v12));
  vector[n] on_sum = weight .* alpha;
  vector[n] on_difference = weight .* beta;
  array[5] vector[C] map = two_effects(
      run_sums(on_sum .* alpha .* (v1 + v2 - 2 * v12), cluster_end),
      run_sums(on_sum .* beta .* (v2 - v1), cluster_end),
      run_sums(on_difference .* beta .* (v1 + v2 + 2 * v12), cluster_end),
      run_sums(on_sum .* ((v2 - v12) .* x1 + (v1 - v12) .* x2), cluster_end),
      run_sums(on_difference .* ((v2 + v12) .* x1 - (v1 + v12) .* x2), cluster_end));
  vector[C] of_sum = map[1] + map[2] .* head(innovation, C) + map[3] .* tail(innovation, C);
  vector[C] of_difference = map[4] + map[5] .* tail(innovation, C);
  return append_col(append_row(of_sum, of_difference), append_row(map[2], map[5]));
}

/**
 * Effects that no rating shares with another of the same kind, such as the items' factors.
 * @param information What the ratings add to each effect's precision
 * @param score That times their estimate of it
 * @param innovation One for each effect
 */
matrix separate_effects(vector information, vector score, vector innovation) {
  vector[rows(innovation)] scale = inv_sqrt(1 + information);
  return append_col(scale .* (scale .* score + innovation), scale);
}

/**
 * Effects that are crossed with others in each group, as raters are with items, so that their common
 * level is less certain than their differences. Their information is taken as diag(information) less
 * overlap * overlap' / total in each group, which is exact where no rating is missing.
 * @param information, score, innovation As in separate_effects
 * @param overlap What each effect shares with the rest of its group
 * @param total For each group, the divisor above
 * @param group, group_end Each effect's group, and each group's last effect
 */
matrix crossed_effects(vector information, vector score, vector innovation, vector overlap, vector total,
                       data array[] int group, data array[] int group_end) {
  int n = rows(score);
  int C = size(group_end);
  vector[n] scale = inv_sqrt(1 + information);
  vector[n] scaled = scale .* score;
  vector[n] direction = scale .* overlap;
  vector[C] left = 1 - run_sums(square(direction), group_end) ./ total;
  vector[C] lift = (run_sums(direction .* scaled, group_end) ./ left
                    + run_sums(direction .* innovation, group_end) ./ (left + sqrt(left))) ./ total;
  // A group's share of the determinant is put with its last effect.
  vector[n] diagonal = scale;
  diagonal[group_end] = scale[group_end] ./ sqrt(left);
  return append_col(scale .* (scaled + innovation + direction .* lift[group]), diagonal);
}
