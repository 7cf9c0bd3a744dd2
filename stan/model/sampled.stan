// Part of coefficients.stan: from sampled raters' innovations to their effects.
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
