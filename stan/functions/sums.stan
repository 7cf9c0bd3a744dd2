// Ratings in ordered classes, whose shared effects are summed out over a grid. Needs interval.stan.

/** middle - slope * node, for each node and class; the node varies fastest. */
vector shifted(vector middle, vector slope, data vector node) {
  return to_vector(append_col(rep_vector(1, rows(node)), -node) * append_col(middle, slope)');
}

/**
 * For each node and class, P(|Z + slope * node - middle| < half). The first `n_open` classes instead have
 * P(Z + slope * node < middle).
 */
vector given_effect(vector middle, vector half, vector slope, data int n_open, data vector node) {
  int k = rows(node);
  int n = rows(middle) - n_open;
  vector[k * n_open] open;
  vector[k * n] closed;
  if (n_open > 0) {
    open = Phi(shifted(head(middle, n_open), head(slope, n_open), node));
  }
  if (n > 0) {
    vector[k * n] centre = shifted(tail(middle, n), tail(slope, n), node);
    vector[k * n] width = to_vector(rep_matrix(tail(half, n)', k));
    closed = interval_prob(centre, width);
  }
  return append_row(open, closed);
}

/**
 * Products of columns, at some of their rows.
 * @param factors The columns
 * @param used The rows
 * @param member For each of the products, the first factor; then for each the second, and so on
 * @param n The number of products
 */
matrix products(matrix factors, data array[] int used, data array[] int member, data int n) {
  matrix[size(used), n] out = factors[used, member[1:n]];
  for (place in 2:size(member) %/% n) {
    out = out .* factors[used, member[(place - 1) * n + 1:place * n]];
  }
  return out;
}

/**
 * For each node of the factor, the probability of each view that was read more than once.
 * @param middle, half, slope, n_open As in given_effect, for each distinct rating in such a view
 * @param side -1 for those whose latent score is mirrored, and otherwise 1
 * @param lasting The share of a rating's error that belongs to the view
 * @param member The views' ratings, in blocks as in products
 * @param view_edge, member_edge 0, and then the last view and the last member of each block
 * @param node The factor's nodes
 * @param view_node, view_weight A quadrature rule for the view's effect
 */
vector view_prob(vector middle, vector half, vector slope, data int n_open, data vector side, real lasting,
                 data array[] int member, data array[] int view_edge, data array[] int member_edge,
                 data vector node, data vector view_node, data vector view_weight) {
  int k = rows(node);
  int n = rows(middle);
  int m = rows(view_node);
  real scale = inv_sqrt(1 - lasting);
  vector[k * n] centre = scale * shifted(middle, slope, node);
  vector[k * n] widths = to_vector(rep_matrix(scale * half', k));
  vector[k * n] step = (scale * sqrt(lasting)) * to_vector(rep_matrix(side', k));
  matrix[m * k, n] given = to_matrix(given_effect(centre, widths, step, k * n_open, view_node), m * k, n);
  vector[k * view_edge[size(view_edge)]] out;
  for (b in 1:size(view_edge) - 1) {
    int n_views = view_edge[b + 1] - view_edge[b];
    matrix[m * k, n_views] together = products(given, linspaced_int_array(m * k, 1, m * k),
                                               member[member_edge[b] + 1:member_edge[b + 1]], n_views);
    out[k * view_edge[b] + 1:k * view_edge[b + 1]] = (view_weight' * to_matrix(together, m, k * n_views))';
  }
  return out;
}
