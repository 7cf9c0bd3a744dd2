// The distribution of the ratings given the effects that they share. Each function returns the
// ratings' means, then their SDs, then the pairs' correlations, then the innovations' log density.
// Needs conditioning.stan.

/**
 * Two raters in clusters. The sum and the difference of the standardised scores are independent,
 * and each has its own intracluster correlation. Rows are pairs, sorted by cluster; `centre` and
 * `noise` hold the first rater's sites and then the second's.
 */
vector given_cluster(matrix mu, matrix sigma, vector cor, vector icc, vector innovation,
                     data vector count, data vector centre, data vector noise,
                     data array[] int cluster, data array[] int cluster_edge) {
  int n = rows(cor);
  int C = size(cluster_edge) - 1;
  vector[n] sums = 0.5 + 0.5 * cor;
  vector[n] differences = 1 - sums;
  vector[n] alpha = sqrt(icc[1] * sums);
  vector[n] beta = sqrt(icc[2] * differences);
  vector[n] within = (1 - icc[1]) * sums + (1 - icc[2]) * differences;
  vector[n] v12 = (1 - icc[1]) * sums - (1 - icc[2]) * differences;

  vector[n] x1 = (head(centre, n) - mu[:, 1]) ./ sigma[:, 1];
  vector[n] x2 = (tail(centre, n) - mu[:, 2]) ./ sigma[:, 2];
  vector[n] v1 = within + head(noise, n) ./ square(sigma[:, 1]);
  vector[n] v2 = within + tail(noise, n) ./ square(sigma[:, 2]);
  vector[n] weight = count ./ (v1 .* v2 - square(v12));
  vector[n] on_sum = weight .* alpha;
  vector[n] on_difference = weight .* beta;
  array[5] vector[C] map = two_effects(
      run_sums(on_sum .* alpha .* (v1 + v2 - 2 * v12), cluster_edge),
      run_sums(on_sum .* beta .* (v2 - v1), cluster_edge),
      run_sums(on_difference .* beta .* (v1 + v2 + 2 * v12), cluster_edge),
      run_sums(on_sum .* ((v2 - v12) .* x1 + (v1 - v12) .* x2), cluster_edge),
      run_sums(on_difference .* ((v2 + v12) .* x1 - (v1 + v12) .* x2), cluster_edge));
  vector[C] of_sum = map[1] + map[2] .* head(innovation, C) + map[3] .* tail(innovation, C);
  vector[C] of_difference = map[4] + map[5] .* tail(innovation, C);

  vector[n] both = alpha .* of_sum[cluster];
  vector[n] apart = beta .* of_difference[cluster];
  return append_row(
      append_row(to_vector(mu + sigma .* append_col(both + apart, both - apart)),
                 to_vector(sigma .* rep_matrix(sqrt(within), 2))),
      append_row(v12 ./ within, innovation_density(of_sum, map[2]) + innovation_density(of_difference, map[5])));
}

/**
 * Three or more raters, independent given their item's factor. Rows are ratings, sorted by item.
 * `load` and `spread` are the SDs of the factor's part and of the rest.
 */
vector given_item(vector mu, vector load, vector spread, vector innovation,
                  data vector centre, data vector noise, data array[] int item, data array[] int item_edge) {
  int N = rows(innovation);
  vector[rows(mu)] pull = load ./ (square(spread) + noise);
  vector[N] scale = inv_sqrt(1 + run_sums(pull .* load, item_edge));
  vector[N] factor = scale .* (scale .* run_sums(pull .* (centre - mu), item_edge) + innovation);
  return append_row(append_row(mu + load .* factor[item], spread), innovation_density(factor, scale));
}

/**
 * Three or more raters in clusters. The factor and the residuals each have an intracluster
 * correlation, so a cluster has one effect on the factor and one for each "seat": a rater in that
 * cluster. Seats are drawn first, then clusters given seats, then items given both. The seats'
 * information is taken as diagonal less rank one, which is exact where no rating is missing.
 * Items and seats are sorted by cluster, and `by_seat` sorts the ratings by seat.
 */
vector given_cluster_and_item(vector mu, vector load, vector spread, vector icc, vector innovation,
                              data vector centre, data vector noise,
                              data array[] int item, data array[] int item_edge,
                              data array[] int cluster, data array[] int cluster_edge,
                              data array[] int seat, data array[] int seat_edge, data array[] int by_seat,
                              data array[] int seat_cluster, data array[] int seat_cluster_edge) {
  int n = rows(mu);
  int N = size(cluster);
  int C = size(cluster_edge) - 1;
  int S = size(seat_cluster);
  vector[n] own = sqrt(1 - icc[2]) * spread;
  vector[n] shared = sqrt(icc[2]) * spread;
  vector[n] weight = inv(square(own) + noise);
  vector[n] pull = weight .* load;
  vector[n] gap = centre - mu;

  // What an item tells of its factor, and a cluster of its own effect.
  vector[N] information = run_sums(pull .* load, item_edge);
  vector[N] keep = inv(1 + (1 - icc[1]) * information);
  vector[C] cluster_variance = inv(1 + icc[1] * run_sums(information .* keep, cluster_edge));

  // The seats' score is what is left of the ratings once the factor has explained all it can.
  vector[N] score = run_sums(pull .* gap, item_edge);
  vector[C] level = icc[1] * cluster_variance .* run_sums(score .* keep, cluster_edge);
  vector[N] explained = keep .* (level[cluster] + (1 - icc[1]) * score);
  vector[n] on_seat = weight .* shared;
  vector[S] scale = inv_sqrt(1 + run_sums((on_seat .* shared)[by_seat], seat_edge));
  vector[S] seat_score = scale .* run_sums((on_seat .* (gap - load .* explained[item]))[by_seat], seat_edge);
  vector[S] direction = scale .* run_sums((on_seat .* load)[by_seat], seat_edge);
  vector[C] common = inv(run_sums(information, cluster_edge)
                         + inv(icc[1] + (1 - icc[1]) * inv(run_sums(rep_vector(1, N), cluster_edge))));
  vector[C] left = 1 - common .* run_sums(square(direction), seat_cluster_edge);
  vector[S] free = segment(innovation, N + C + 1, S);
  vector[C] lift = common .* (run_sums(direction .* seat_score, seat_cluster_edge) ./ left
                              + run_sums(direction .* free, seat_cluster_edge) ./ (left + sqrt(left)));
  vector[S] of_seat = scale .* (seat_score + free + direction .* lift[seat_cluster]);

  vector[n] seated = shared .* of_seat[seat];
  vector[N] rest = score - run_sums(pull .* seated, item_edge);
  vector[C] of_cluster = sqrt(icc[1]) * cluster_variance .* run_sums(rest .* keep, cluster_edge)
                         + sqrt(cluster_variance) .* segment(innovation, N + 1, C);
  vector[N] inherited = sqrt(icc[1]) * of_cluster[cluster];
  vector[N] of_item = sqrt(1 - icc[1]) * keep .* (rest - information .* inherited)
                      + sqrt(keep) .* head(innovation, N);
  vector[N] factor = inherited + sqrt(1 - icc[1]) * of_item;
  return append_row(append_row(mu + seated + load .* factor[item], own),
                    innovation_density(of_seat, scale) + innovation_density(of_item, sqrt(keep))
                    + innovation_density(of_cluster, sqrt(cluster_variance ./ left)));
}
