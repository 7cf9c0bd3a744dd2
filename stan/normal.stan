// Scores that are observed exactly: as they are (Normal), or through their logits (Continuous).
functions {
  #include functions/structure.stan
  #include functions/gaussian.stan
}
data {
  #include structure_data.stan
  // Ratings are summarised by slot. `at` locates mu1, mu2, sigma1, sigma2 and cor in the moments.
  int<lower=0> N2;
  array[5, N2] int<lower=1> at2;
  vector[N2] count2;
  matrix[N2, 5] moments2;
  int<lower=0> N1;
  array[2, N1] int<lower=1> at1;
  vector[N1] count1;
  matrix[N1, 2] moments1;
}
parameters {
  vector[K] whitened;
  vector[n_innovations] innovation;
}
model {
  vector[K] free = origin + whitening * whitened;
  vector[2 * n_slots + n_pairs + 1] moments = latent_moments(
      free, innovation, X_mean, mean_index, X_var, var_index, X_agreement, models_ccc,
      group_edge, wall_basis, onset, prior_mean, prior_root, precision_basis, deviations, set_edge, set_power,
      source, count, centre, noise, item, item_edge, cluster, cluster_edge,
      seat, seat_edge, by_seat, seat_cluster, seat_cluster_edge);
  target += moments[rows(moments)];
  if (N2 > 0) {
    target += normal_pairs(moments[at2[1]], moments[at2[2]], moments[at2[3]], moments[at2[4]], moments[at2[5]],
                           count2, moments2);
  }
  if (N1 > 0) {
    target += normal_singles(moments[at1[1]], moments[at1[2]], count1, moments1);
  }
}
generated quantities {
  vector[P] agreement = agreement_coefficients(
      whitened, origin, whitening, X_mean, mean_index, X_var, var_index, X_agreement, models_ccc,
      group_edge, wall_basis, onset);
}
