// Given `free`, defines `coefficients`, which lie inside the wall, and `log_jacobian`; `mu`, `sigma` and
// `most` at each pattern; and for sampled raters their `variety` and `inflation`.
vector[K] coefficients = free;
real log_jacobian = 0;
vector[n_raters] variety;
real inflation = 1;
real fixed_sd = 1;
if (n_sampled > 0) {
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
  vector[G] rest = sigma[:, 1] .* sqrt(1 - correlation(X_agreement, coefficients[agreement_at], most));
  vector[3] level = [0, 0, 2 * mean(log(rest)) - log(inflation)]';
  vector[3] scale = [mean(rest) * sqrt(variety[1]), mean(rest) * sqrt((1 - variety[1]) * variety[2]), variety[3]]';
  vector[3 * n_sampled] raters_own = head(innovation, 3 * n_sampled);
  vector[3 * n_sampled] levels = to_vector(rep_matrix(level', n_sampled));
  vector[3 * n_sampled] scales = to_vector(rep_matrix(scale', n_sampled));
  if (probing) {
    natural = raters_own;
  } else {
    vector[3 * n_sampled] gradient = rater_score - rater_response * (free - rater_origin);
    matrix[3 * n_sampled, 2] found = rater_effects(level, scale, raters_own, gradient, rater_centre,
                                                   rater_information, rater_overlap);
    natural = rater_centre + found[:, 1];
    rater_density = sum(log(found[:, 2]));
  }
  of_raters = (natural - levels) ./ scales;
  rater_density -= 0.5 * (1 - probing) * dot_self(of_raters);
}
