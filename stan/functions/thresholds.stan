// Limits between ordered levels.

/**
 * Increasing limits, shifted and scaled so that their weighted regression on given quantiles is the identity.
 * @param log_gaps The logs of the inner classes' widths, up to a constant
 * @param convention The quantiles; the weights, which sum to 1; and what takes limits to the regression's slope
 */
vector thresholds(vector log_gaps, data matrix convention) {
  vector[rows(convention)] raw = append_row(0, cumulative_sum(exp(log_gaps)));
  return dot_product(convention[:, 2], convention[:, 1])
         + (raw - dot_product(convention[:, 2], raw)) / dot_product(convention[:, 3], raw);
}
