// Ordered levels, whose limits on the latent scale are parameters.
functions {
  #include functions/shared.stan
  #include functions/interval.stan
  #include functions/rectangle.stan
  #include functions/thresholds.stan
  #include functions/sums.stan
}
data {
  #include data/shared.stan
  // The L limits: see functions/thresholds.stan.
  int<lower=1> L;
  int<lower=0> n_thresholds;
  array[n_thresholds] int<lower=1, upper=K> thresholds_at;
  matrix[n_thresholds > 0 ? L - 1 : 0, n_thresholds] gap_basis;
  matrix[L, 3] convention;

  // Cells and their blocks, as in coarsened.stan. Each class is a standard one, and `grade` is the real one.
  int<lower=1> N;
  array[5, N] int<lower=1> at;
  array[2, N] int<lower=1, upper=L + 1> grade;
  int<lower=0> B;
  vector[B > 0 ? N : 0] frequency;
  matrix[B > 0 ? N : 0, 6] classes;
  array[B] int<lower=1, upper=7> rule;
  array[B + 1] int cell_edge;
  array[B + 1] int node_edge;

  // Or else there are no blocks, and the cells share their items' factors.
  #include data/sums.stan

  int<lower=1> Q;
  vector[Q] node;
  vector[Q] weight;
}
parameters {
  vector[K] whitened;
  vector[n_innovations] innovation;
}
model {
  vector[K] free = origin + whitening * whitened;
  #include model/moments.stan
  vector[L] limits = convention[:, 1];
  if (n_thresholds > 0) {
    limits = thresholds(gap_basis * free[thresholds_at], convention);
  }
  target += log_prior;
  if (B == 0) {
    // The highest class is mirrored, so that both open ones lie below their limit.
    vector[N] low = append_row(limits[1], limits)[grade[1]];
    vector[N] high = append_row(limits, limits[L])[grade[1]];
    vector[N] loading = moments[at[5]];
    vector[N] scale = side .* inv_sqrt(1 - square(loading));
    vector[N] middle = (0.5 * (low + high) - moments[at[1]]) .* scale ./ moments[at[3]];
    vector[N] half = 0.5 * (high - low) .* scale ./ moments[at[3]];
    vector[N] slope = loading .* scale;
    int n_all = N + view_edge[n_view_blocks + 1];
    vector[Q * (n_all - N)] views;
    if (n_view_blocks > 0) {
      views = view_prob(middle[repeated_rating], half[repeated_rating], slope[repeated_rating], n_repeated_open,
                        side[repeated_rating], moments[rows(moments)], reading, view_edge, reading_edge,
                        node, view_node, view_weight);
    }
    matrix[Q, n_all] given = to_matrix(append_row(given_effect(middle, half, slope, n_open, node), views), Q, n_all);
    for (b in 1:n_row_blocks) {
      int i = used_edge[b] + 1;
      int j = used_edge[b + 1];
      target += log(used_weight[i:j]' * products(given, used[i:j], member[member_edge[b] + 1:member_edge[b + 1]],
                                                 row_edge[b + 1] - row_edge[b]))
                * row_count[row_edge[b] + 1:row_edge[b + 1]];
    }
  } else {
    // The shift and the factor that take each class to (-1, 1), or an open one's limit to 0.
    vector[L + 1] shift = 0.5 * (append_row(limits[1], limits) + append_row(limits, limits[L]));
    vector[L + 1] stretch = rep_vector(1, L + 1);
    if (L > 1) {
      stretch = append_row(1, append_row(2 ./ (tail(limits, L - 1) - head(limits, L - 1)), 1));
    }
    for (b in 1:B) {
      int i = cell_edge[b] + 1;
      int j = cell_edge[b + 1];
      int paired = rule[b] <= 4 ? j : i - 1;
      vector[j - i + 1] stretch1 = stretch[grade[1, i:j]];
      vector[paired - i + 1] stretch2 = stretch[grade[2, i:paired]];
      vector[j - i + 1] mu1 = (moments[at[1, i:j]] - shift[grade[1, i:j]]) .* stretch1;
      vector[j - i + 1] sigma1 = moments[at[3, i:j]] .* stretch1;
      vector[paired - i + 1] mu2 = (moments[at[2, i:paired]] - shift[grade[2, i:paired]]) .* stretch2;
      vector[paired - i + 1] sigma2 = moments[at[4, i:paired]] .* stretch2;
      vector[paired - i + 1] cor = moments[at[5, i:paired]];
      target += dot_product(frequency[i:j], log_class_prob(
          rule[b], mu1, mu2, sigma1, sigma2, cor, classes[i:j],
          node[node_edge[b] + 1:node_edge[b + 1]], weight[node_edge[b] + 1:node_edge[b + 1]]));
    }
  }
}
generated quantities {
  #include model/generated.stan
}
