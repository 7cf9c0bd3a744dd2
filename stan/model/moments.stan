// Given `free` and `innovation`, defines `moments`, the ratings' latent distribution given the effects that
// they share, and `log_prior`, the density of both before any rating is seen.
#include model/coefficients.stan
vector[2 * n_means + n_pairs] moments;
real log_prior = log_jacobian + rater_density
                 + coefficient_density(coefficients, prior_mean, prior_root, deviations, set_end, set_power);
{
  vector[G] cor = correlation(X_agreement, coefficients[agreement_at], most);
  if (n_effects == 0 && R > 2) {
    vector[R] precision = rep_vector(0, R);
    if (n_precision > 0) {
      precision = precision_basis * free[precision_at];
    }
    moments = append_row(append_row(to_vector(mu), to_vector(sigma)), to_vector(loadings(cor, sigma, precision)));
  } else if (n_effects == 0) {
    moments = append_row(append_row(to_vector(mu), to_vector(sigma)), cor);
  } else {
    vector[n_effects] e = append_row(innovation, rep_vector(0, n_effects - n_innovations));
    vector[n_icc] icc = Phi(free[icc_at]);
    if (n_clusters > 0 && n_items == 0) {
      #include model/pair.stan if n_effects
    } else {
      #include model/panel.stan if n_effects
    }
  }
}
