// Scores known only to lie in a class.
functions {
  #include functions/structure.stan
  #include functions/interval.stan
  #include functions/rectangle.stan
}
data {
  #include structure_data.stan
  // Cells are sorted into blocks that share a rule and its nodes.
  int<lower=1> N;
  array[5, N] int<lower=1> at;  // locates mu1, mu2, sigma1, sigma2 and cor in the moments
  vector[N] frequency;
  matrix[N, 4] limits;
  int<lower=1> B;
  array[B] int<lower=1, upper=7> rule;
  array[B + 1] int cell_edge;
  array[B + 1] int node_edge;
  vector[node_edge[B + 1]] node;
  vector[node_edge[B + 1]] weight;
}
parameters {
  vector[K] whitened;
  vector[n_innovations] innovation;
}
model {
  vector[2 * n_slots + n_pairs + 1] moments = latent_moments(
      origin + whitening * whitened, innovation, X_mean, mean_index, X_var, var_index, X_agreement, models_ccc,
      group_edge, wall_basis, onset, prior_mean, prior_root, precision_basis, source, count, centre, noise,
      item, item_edge, cluster, cluster_edge, seat, seat_edge, by_seat, seat_cluster, seat_cluster_edge);
  target += moments[rows(moments)];
  for (b in 1:B) {
    int i = cell_edge[b] + 1;
    int j = cell_edge[b + 1];
    target += dot_product(frequency[i:j], log_class_prob(
        rule[b], moments[at[1, i:j]], moments[at[2, i:j]], moments[at[3, i:j]], moments[at[4, i:j]],
        moments[at[5, i:j]], limits[i:j], node[node_edge[b] + 1:node_edge[b + 1]],
        weight[node_edge[b] + 1:node_edge[b + 1]]));
  }
}
generated quantities {
  vector[P] agreement = agreement_coefficients(origin + whitening * whitened, X_mean, mean_index, X_var, var_index,
                                               X_agreement, models_ccc, group_edge, wall_basis, onset);
}
