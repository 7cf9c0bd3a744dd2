// Given `free`, defines `coefficients`, which lie inside the wall, and `log_jacobian`; `mu`, `sigma` and
// `most` at each pattern; and for sampled raters their `variety` and `inflation`.
vector[K] coefficients = free;
real log_jacobian = 0;
vector[n_raters] variety;
real inflation = 1;
real fixed_sd = 1;
if (n_sampled > 0) {
  #include model/variety.stan if n_sampled
}
matrix[G, R] mu = predictor(X_mean, mean_index, free[mean_at]);
matrix[G, R] sigma = n_var > 0 ? exp(predictor(X_var, var_index, 0.5 * coefficients[var_at])) : rep_matrix(fixed_sd, G, R);
vector[G] most = ceiling(mu, sigma, models_ccc);
{
  vector[n_agreement] unbounded = coefficients[agreement_at];
  vector[n_agreement + 1] walled = inside_wall(unbounded, most, positive, X_agreement, group_edge, wall_basis, onset);
  coefficients[agreement_at] = head(walled, n_agreement);
  log_jacobian += walled[n_agreement + 1];
}

// Given `innovation` too, the sampled raters' standard normal effects, their log density, and the same in
// their own units.
vector[3 * n_sampled] of_raters = rep_vector(0, 3 * n_sampled);
vector[3 * n_sampled] natural = rep_vector(0, 3 * n_sampled);
real rater_density = 0;
if (n_sampled > 0) {
  #include model/sampled.stan if n_sampled
}
