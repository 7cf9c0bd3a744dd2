// The two-rater model written directly, as the baseline for the benchmarks.
functions {
  // The bivariate normal CDF by Owen's T. `open_h` and `open_k` are -1 or 1 for an infinite limit.
  real binormal(real h, real k, int open_h, int open_k, real cor, real rest) {
    if (open_h < 0 || open_k < 0) return 0;
    if (open_h > 0) return open_k > 0 ? 1.0 : Phi(k);
    if (open_k > 0) return Phi(h);
    return 0.5 * (Phi(h) + Phi(k) - (h * k < 0))
           - owens_t(h, (k / h - cor) / rest) - owens_t(k, (h / k - cor) / rest);
  }
}
data {
  int<lower=1, upper=4> family;  // continuous, coarsened, binomial non-centred, binomial centred
  int N;
  int G;
  int P;
  matrix[G, P] X;  // distinct rows
  array[N] int pattern;
  array[5] matrix[P, P] prior_root;
  array[5] vector[P] prior_anchor;
  array[2] vector[N * (family == 1)] logits;
  array[N * (family == 2), 2, 2] real limits;
  array[N * (family == 2), 2, 2] int is_open;
  vector[N * (family == 2)] count;
  array[2, N * (family > 2)] int successes;
  array[N * (family > 2)] int trials;
}
parameters {
  array[5] vector[P] beta;  // two means, two log variances, Fisher's z of the CCC
  array[2] vector[N * (family > 2)] latent;
}
model {
  vector[G] mu1 = X * beta[1];
  vector[G] mu2 = X * beta[2];
  vector[G] sigma1 = exp(0.5 * (X * beta[3]));
  vector[G] sigma2 = exp(0.5 * (X * beta[4]));
  vector[G] cor = tanh(X * beta[5]) .* (square(mu1 - mu2) + square(sigma1) + square(sigma2))
                  ./ (2 * sigma1 .* sigma2);
  if (max(abs(cor)) >= 1) reject("No correlation gives this CCC.");
  vector[G] rest = sqrt(1 - square(cor));
  for (b in 1:5) prior_anchor[b] ~ normal(prior_root[b] * beta[b], 1);

  if (family == 2) {
    vector[N] cell;
    for (i in 1:N) {
      int g = pattern[i];
      array[2] real h = {(limits[i, 1, 1] - mu1[g]) / sigma1[g], (limits[i, 1, 2] - mu1[g]) / sigma1[g]};
      array[2] real k = {(limits[i, 2, 1] - mu2[g]) / sigma2[g], (limits[i, 2, 2] - mu2[g]) / sigma2[g]};
      cell[i] = binormal(h[2], k[2], is_open[i, 1, 2], is_open[i, 2, 2], cor[g], rest[g])
                - binormal(h[1], k[2], is_open[i, 1, 1], is_open[i, 2, 2], cor[g], rest[g])
                - binormal(h[2], k[1], is_open[i, 1, 2], is_open[i, 2, 1], cor[g], rest[g])
                + binormal(h[1], k[1], is_open[i, 1, 1], is_open[i, 2, 1], cor[g], rest[g]);
    }
    // Rounding can leave an outlier's difference below zero.
    target += dot_product(count, log(cell + 1e-14));
  } else if (family == 3) {
    latent[1] ~ std_normal();
    latent[2] ~ std_normal();
    successes[1] ~ binomial_logit(trials, mu1[pattern] + sigma1[pattern] .* latent[1]);
    successes[2] ~ binomial_logit(trials, mu2[pattern] + (sigma2 .* cor)[pattern] .* latent[1]
                                          + (sigma2 .* rest)[pattern] .* latent[2]);
  } else {
    vector[G] slope = cor .* sigma2 ./ sigma1;
    vector[G] intercept = mu2 - slope .* mu1;
    if (family == 1) {
      logits[1] ~ normal(mu1[pattern], sigma1[pattern]);
      logits[2] ~ normal(intercept[pattern] + slope[pattern] .* logits[1], (sigma2 .* rest)[pattern]);
    } else {
      latent[1] ~ normal(mu1[pattern], sigma1[pattern]);
      latent[2] ~ normal(intercept[pattern] + slope[pattern] .* latent[1], (sigma2 .* rest)[pattern]);
      successes[1] ~ binomial_logit(trials, latent[1]);
      successes[2] ~ binomial_logit(trials, latent[2]);
    }
  }
}
