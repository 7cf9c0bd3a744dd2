// Part of coefficients.stan: the population of sampled raters.
// A few raters say little of their population, but much of the items' variance and of their own noise.
// So the free variance and CCC are those of raters who are all alike, and the variety is added here.
variety = inv_logit(free[raters_at]);
variety[3] *= 2.5;
inflation = rater_inflation(variety);
vector[n_agreement] alike = free[agreement_at];
real ccc;
if (n_groups > 0) {
  ccc = mean(inv_logit(2 * alike));
  coefficients[agreement_at] = alike - 0.5 * log(inflation);
} else {
  real z = (rep_row_vector(1.0 / G, G) * X_agreement) * alike;
  vector[2] line = deflated(z, inflation);
  ccc = tanh(fmax(z, 0));
  coefficients[agreement_at] = line[2] * alike + (line[1] - line[2] * z) * agreement_constant;
  log_jacobian = n_agreement * log(line[2]);
}
if (n_var > 0) {
  coefficients[var_at] = free[var_at] + log(ccc + (1 - ccc) * inflation) * var_constant;
} else {
  // Two levels, with a limit of 0, have no unit. The moments keep that of raters who are alike.
  fixed_sd = sqrt(ccc + (1 - ccc) * inflation);
  coefficients[mean_at] = free[mean_at] / fixed_sd;
  log_jacobian -= n_mean * log(fixed_sd);
}
