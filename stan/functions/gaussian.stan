// Normal log likelihoods of groups of observations, from their means and mean squares about them.

/** The log density of `count` pairs; the columns of `moments` are mean1, mean2, var1, var2, cov. */
real normal_pairs(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                  data vector count, data matrix moments) {
  int n = rows(cor);
  vector[n] d1 = moments[:, 1] - mu1;
  vector[n] d2 = moments[:, 2] - mu2;
  vector[n] both = sigma1 .* sigma2;
  vector[n] v12 = cor .* both;
  vector[n] det = square(both) - square(v12);
  vector[n] distance = (square(d1) + moments[:, 3]) .* square(sigma2) + (square(d2) + moments[:, 4]) .* square(sigma1)
                       - 2 * (d1 .* d2 + moments[:, 5]) .* v12;
  return -0.5 * dot_product(count, log(det) + distance ./ det) - sum(count) * log(2 * pi());
}

/** The log density of `count` single scores; the columns of `moments` are mean and variance. */
real normal_singles(vector mu, vector sigma, data vector count, data matrix moments) {
  return -dot_product(count, log(sigma) + 0.5 * (square(moments[:, 1] - mu) + moments[:, 2]) ./ square(sigma))
         - 0.5 * sum(count) * log(2 * pi());
}

/**
 * What a standard normal factor for each item adds to the log density of its scores, taken as independent.
 * @param mu, load, spread For each source of ratings: the mean, and the SDs of the factor's part and of the rest
 * @param rated, count For each group of items, which sources rated them, and how many they are
 * @param scores, level, group Rows whose sums of products, group by group, are those of the items' scores and of 1
 */
real shared_factor(vector mu, vector load, vector spread, data matrix rated, data vector count,
                   data matrix scores, data vector level, data array[] int group) {
  vector[rows(mu)] pull = load ./ square(spread);
  vector[rows(count)] precision = 1 + rated * (pull .* load);
  vector[rows(count)] expected = rated * (pull .* mu);
  vector[rows(level)] score = scores * pull - level .* expected[group];
  return 0.5 * (sum(square(score) ./ precision[group]) - dot_product(count, log(precision)));
}
