// Part of moments.stan: raters who share one factor for each item. `load` and `spread` are the SDs of the
// factor's part of a rating and of the rest, and `lasting` is the share of the rest that a replicate repeats.
int n = n_sources;
vector[n_lasting > 0 ? R : 0] lasting = inv_logit(free[lasting_at])[lasting_index];
matrix[G, R] loading;
if (R == 2) {  // two raters' loadings are not identified, so their lasting views load alike
  loading = loadings(cor, sigma, log(lasting) - mean(log(lasting)));
} else if (n_precision > 0) {
  loading = loadings(cor, sigma, precision_basis * free[precision_at]);
} else {
  loading = rep_matrix(sqrt(cor), R);
}
vector[n] location = to_vector(mu)[source];
vector[n] load = to_vector(sigma .* loading)[source];
vector[n] spread = to_vector(sigma .* sqrt(1 - square(loading)))[source];
if (n_sampled > 0) {
  vector[n_sampled] factor = exp(0.5 * variety[3] * tail(of_raters, n_sampled)) / sqrt(inflation);
  location += spread .* (sqrt(variety[1]) * head(of_raters, n_sampled))[rater];
  load += spread .* (sqrt((1 - variety[1]) * variety[2]) * segment(of_raters, n_sampled + 1, n_sampled))[rater];
  spread .*= factor[rater];
}
if (n_items > 0) {
  #include model/factor.stan
  moments = append_row(location, spread);
} else {  // the family sums the factor out, and takes each rating's loading on it, and `lasting`
  vector[n] marginal = sqrt(square(load) + square(spread));
  moments = append_row(append_row(location, marginal), append_row(load ./ marginal, lasting));
}
