// From the sampler's parameters to the latent distribution of every rating: all that the families
// have in common. structure_data.stan describes the arguments.
#include functions/wall.stan
#include functions/loadings.stan
#include functions/conditioning.stan
#include functions/effects.stan

/** A linear predictor, patterns by raters. */
matrix predictor(data array[] matrix X, data array[,] int index, vector coef) {
  matrix[rows(X[1]), size(X)] out;
  for (r in 1:size(X)) {
    out[:, r] = X[r] * coef[index[r]];
  }
  return out;
}

/** What the correlation is multiplied by to give the modelled measure. Never quite 1, for atanh. */
vector ceiling(matrix mu, matrix sigma, data int models_ccc) {
  if (models_ccc) {
    return (1 - 1e-12) * accuracy(mu, sigma);
  }
  return rep_vector(1 - 1e-12, rows(mu));
}

/** The admissible agreement coefficients, then the log Jacobian. */
vector inside_wall(vector free, vector most, data int positive, data matrix X_agreement,
                   data array[] int group_edge, data matrix wall_basis, data real onset) {
  if (size(group_edge) > 1) {
    return groupwise_map(free, most, positive, group_edge, wall_basis);
  }
  return radial_map(free, X_agreement, most, positive, wall_basis[:, 1], onset);
}

/** The agreement coefficients at a draw. */
vector agreement_coefficients(vector whitened, data vector origin, data matrix whitening,
                              data array[] matrix X_mean, data array[,] int mean_index,
                              data array[] matrix X_var, data array[,] int var_index,
                              data matrix X_agreement, data int models_ccc,
                              data array[] int group_edge, data matrix wall_basis, data real onset) {
  int P = cols(X_agreement);
  int G = rows(X_agreement);
  vector[rows(origin)] free = origin + whitening * whitened;
  matrix[G, size(X_mean)] mu = predictor(X_mean, mean_index, free);
  matrix[G, size(X_mean)] sigma = exp(predictor(X_var, var_index, 0.5 * free));
  vector[G] most = ceiling(mu, sigma, models_ccc);
  return head(inside_wall(head(free, P), most, size(X_mean) > 2, X_agreement, group_edge, wall_basis, onset), P);
}

/**
 * The latent means of all slots, then their SDs, then the correlations of all pairs, then the log
 * density of the free values and innovations before any rating is seen.
 */
vector latent_moments(vector free, vector innovation, data array[] matrix X_mean, data array[,] int mean_index,
                      data array[] matrix X_var, data array[,] int var_index,
                      data matrix X_agreement, data int models_ccc,
                      data array[] int group_edge, data matrix wall_basis, data real onset,
                      data vector prior_mean, data matrix prior_root, data matrix precision_basis,
                      data matrix deviations, data array[] int set_edge, data vector set_power,
                      data array[] int source, data vector count, data vector centre, data vector noise,
                      data array[] int item, data array[] int item_edge,
                      data array[] int cluster, data array[] int cluster_edge,
                      data array[] int seat, data array[] int seat_edge, data array[] int by_seat,
                      data array[] int seat_cluster, data array[] int seat_cluster_edge) {
  int R = size(X_mean);
  int G = rows(X_agreement);
  int P = cols(X_agreement);
  int K = rows(free);
  matrix[G, R] mu = predictor(X_mean, mean_index, free);
  matrix[G, R] sigma = exp(predictor(X_var, var_index, 0.5 * free));
  vector[G] most = ceiling(mu, sigma, models_ccc);
  vector[P + 1] walled = inside_wall(head(free, P), most, R > 2, X_agreement, group_edge, wall_basis, onset);
  // tanh through exp, which costs a third as much. The ceiling's margin is taken back off.
  vector[G] cor = ((1 - 1e-12) - (2 - 2e-12) ./ (1 + exp(X_agreement * (2 * head(walled, P))))) ./ most;
  real prior = walled[P + 1]
               - 0.5 * dot_self(prior_root * (append_row(head(walled, P), tail(free, K - P)) - prior_mean));
  if (R == 2 && size(cluster) == 0) {
    return append_row(append_row(to_vector(mu), to_vector(sigma)), append_row(cor, prior));
  }

  int n = size(source);
  int length = R == 2 ? 5 * n + 1 : 2 * n + 1;
  vector[length] out;
  vector[2] icc = Phi(tail(free, 2));
  if (R == 2) {
    out = given_cluster(mu[source], sigma[source], cor[source], icc, innovation,
                        count, centre, noise, cluster, cluster_edge);
  } else {
    matrix[G, R] loading = loadings(cor, sigma, precision_basis * free);
    vector[n] location = to_vector(mu)[source];
    vector[n] load = to_vector(sigma .* loading)[source];
    vector[n] spread = to_vector(sigma .* sqrt(1 - square(loading)))[source];
    if (size(cluster) == 0) {
      out = given_item(location, load, spread, innovation, centre, noise, item, item_edge);
    } else {
      out = given_cluster_and_item(location, load, spread, icc, innovation, centre, noise,
                                   item, item_edge, cluster, cluster_edge,
                                   seat, seat_edge, by_seat, seat_cluster, seat_cluster_edge);
    }
  }
  if (rows(set_power) > 0) {
    prior -= dot_product(set_power, log1p(run_sums(square(deviations * free), set_edge)));
  }
  out[length] += prior;
  return out;
}
