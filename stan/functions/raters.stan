// Raters who are a sample. Needs effects.stan.

/**
 * What the raters' variety multiplies the typical rater's error variance by.
 * @param variety The shares of bias and of slope, and the SD of the raters' log variances of noise
 */
real rater_inflation(vector variety) {
  return exp(0.5 * square(variety[3])) / ((1 - variety[1]) * (1 - variety[2]));
}

/**
 * Fisher's z of a CCC whose odds are divided by `inflation`, and its slope in z. Below 0 it is a line.
 */
vector deflated(real z, real inflation) {
  real above = fmax(z, 0);
  real odds = expm1(2 * above);
  return [0.5 * log1p(odds / inflation) + (z - above) / inflation, (1 + odds) / (inflation + odds)]';
}

/**
 * Effects of one kind, in their own units: their distance from `centre`, and the diagonal of the map from
 * innovations to standard normal effects.
 * @param level, scale The mean and SD of such effects in the population
 * @param gradient That of the likelihood at `centre`
 * @param innovation, information, overlap As in crossed_effects
 */
matrix effects_of_kind(real level, real scale, vector innovation, vector gradient,
                       vector centre, vector information, vector overlap) {
  int n = rows(centre);
  vector[n] score = scale * gradient - (centre - level) / scale;
  vector[n] precision = square(scale) * information;
  vector[n] shared = scale * overlap;
  matrix[n, 2] moved = crossed_effects(precision, score, innovation, shared,
                                      rep_vector(sum(overlap) + 1e-30, 1), rep_array(1, n), {n});
  return append_col(scale * moved[:, 1], moved[:, 2]);
}

/**
 * The same for all three kinds, with the arguments of data/raters.stan. A rater's noise is drawn first, with
 * their slope and bias unknown; then the slope; then the bias. Ratings in wide classes fix only the ratios of
 * these to the SD of the noise, so they follow that SD and not its log.
 */
matrix rater_effects(vector level, vector scale, vector innovation, vector gradient,
                     data vector centre, data matrix information, data matrix overlap) {
  int n = rows(overlap);
  real own_noise = 0.8;  // about the share of a rater's error that is not doubt about the item
  matrix[n, 3] z = to_matrix(innovation, n, 3);
  matrix[n, 3] g = to_matrix(gradient, n, 3);
  matrix[n, 3] at = to_matrix(centre, n, 3);
  vector[3] prior = inv(square(scale));
  vector[n] bias_pull = prior[1] * (level[1] - at[:, 1]);

  vector[n] of_bias = inv(information[:, 1] + prior[1]);
  vector[n] bias_alone = (g[:, 1] + bias_pull) .* of_bias;
  vector[n] slope_information = information[:, 4] - square(information[:, 2]) .* of_bias;
  vector[n] of_slope = inv(slope_information + prior[2]);
  vector[n] slope_alone = (g[:, 2] - information[:, 2] .* bias_alone + prior[2] * (level[2] - at[:, 2])) .* of_slope;
  vector[n] shared = information[:, 5] - information[:, 2] .* information[:, 3] .* of_bias;
  matrix[n, 2] noise = effects_of_kind(
      level[3], scale[3], z[:, 3], g[:, 3] - information[:, 3] .* bias_alone - shared .* slope_alone, at[:, 3],
      information[:, 6] - square(information[:, 3]) .* of_bias - square(shared) .* of_slope, rep_vector(0, n));

  vector[n] variance = 1 + own_noise * expm1(4 * tanh(0.25 * noise[:, 1]));
  vector[n] along = (2 / own_noise) * (sqrt(variance) - 1);
  of_bias = inv(information[:, 1] + prior[1] * variance);
  vector[n] follows = information[:, 2] .* of_bias;
  slope_information = information[:, 4] - follows .* information[:, 2];
  matrix[n, 2] slope = effects_of_kind(
      level[2], scale[2], z[:, 2], (g[:, 2] - follows .* g[:, 1]) ./ variance - follows .* bias_pull, at[:, 2],
      slope_information ./ variance, overlap[:, 2] ./ variance);
  vector[n] new_slope = slope[:, 1] - along .* (information[:, 5] - follows .* information[:, 3])
                                      ./ (slope_information + prior[2] * variance);
  matrix[n, 2] bias = effects_of_kind(level[1], scale[1], z[:, 1], g[:, 1] ./ variance, at[:, 1],
                                      information[:, 1] ./ variance, overlap[:, 1] ./ variance);
  vector[n] new_bias = bias[:, 1] - follows .* new_slope - along .* information[:, 3] .* of_bias;
  return append_col(append_row(new_bias, append_row(new_slope, noise[:, 1])),
                    append_row(bias[:, 2], append_row(slope[:, 2], noise[:, 2])));
}
