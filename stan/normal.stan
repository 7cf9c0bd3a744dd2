// Scores that are observed exactly: as they are (Normal), or through their logits (Continuous).
functions {
  #include functions/shared.stan
  #include functions/gaussian.stan
}
data {
  #include data/shared.stan
  // Ratings are summarised where they share their moments. `at` locates mu1, mu2, sigma1, sigma2 and cor in the moments.
  int<lower=0> N2;
  array[5, N2] int<lower=1> at2;
  vector[N2] count2;
  matrix[N2, 5] moments2;
  int<lower=0> N1;
  array[2, N1] int<lower=1> at1;
  vector[N1] count1;
  matrix[N1, 2] moments1;
  // If the single ratings share their items' factors: where their loadings are, and see shared_factor.
  int<lower=0> n_kinds;
  int<lower=0> n_rows;
  array[n_kinds > 0 ? N1 : 0] int<lower=1> loading_at;
  matrix[n_kinds, n_kinds > 0 ? N1 : 0] rated;
  vector[n_kinds] kind_count;
  matrix[n_rows, n_kinds > 0 ? N1 : 0] row_scores;
  vector[n_rows] row_level;
  array[n_rows] int<lower=1> row_kind;
}
parameters {
  vector[K] whitened;
  vector[n_innovations] innovation;
}
model {
  vector[K] free = origin + whitening * whitened;
  #include model/moments.stan
  target += log_prior;
  if (N2 > 0) {
    target += normal_pairs(moments[at2[1]], moments[at2[2]], moments[at2[3]], moments[at2[4]], moments[at2[5]],
                           count2, moments2);
  }
  if (n_kinds > 0) {
    vector[N1] mean1 = moments[at1[1]];
    vector[N1] sd1 = moments[at1[2]];
    vector[N1] cor1 = moments[loading_at];
    vector[N1] rest = sd1 .* sqrt(1 - square(cor1));
    vector[N1] gap = mean1 - moments1[:, 1];
    target += normal_singles(mean1, rest, count1, moments1)
              + shared_factor(gap, sd1 .* cor1, rest, rated, kind_count, row_scores, row_level, row_kind);
  } else if (N1 > 0) {
    target += normal_singles(moments[at1[1]], moments[at1[2]], count1, moments1);
  }
}
generated quantities {
  #include model/generated.stan
}
