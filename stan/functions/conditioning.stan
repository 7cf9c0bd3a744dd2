// Sampled effects are standard normal a priori, and the data narrow them by an amount that
// depends on the coefficients. Each rating therefore has a pseudo-score: a normal stand-in for its
// likelihood, with a centre and a variance. Those give an effect a normal posterior in closed
// form, and the sampler draws the effect's innovation about that. With the Jacobian this is a
// change of variables, so a poor pseudo-score costs speed and never accuracy. Where the scores are
// exact the innovations are standard normal, and holding them at 0 integrates the effects out.

/** Sums of consecutive runs of x, the j-th of which ends at end[j]. */
vector run_sums(vector x, data array[] int end) {
  int n = size(end);
  vector[n] at_ends = cumulative_sum(x)[end];
  return at_ends - head(append_row(0, at_ends), n);
}

/**
 * The posterior of two standard normal effects, given information [p11, p12; p12, p22] and score
 * (s1, s2). From innovations e1 and e2, the first effect is out[1] + out[2] e1 + out[3] e2 and
 * the second is out[4] + out[5] e2.
 */
array[] vector two_effects(vector p11, vector p12, vector p22, vector s1, vector s2) {
  int n = rows(p11);
  vector[n] variance1 = inv(1 + p11);
  vector[n] slope = -p12 .* variance1;
  vector[n] variance2 = inv(1 + p22 + slope .* p12);
  vector[n] mean2 = (s2 + slope .* s1) .* variance2;
  vector[n] sd2 = sqrt(variance2);
  return {s1 .* variance1 + slope .* mean2, sqrt(variance1), slope .* sd2, mean2, sd2};
}

/** The log density of innovations, given the effects they make and the diagonal of the map. */
real innovation_density(vector effect, vector scale) {
  return sum(log(scale)) - 0.5 * dot_self(effect);
}

/** For each rating, the sum of x over its view; 0 if it has none. See data/replicates.stan. */
vector view_sums(vector x, data array[] int view, data array[] int in_view, data array[] int view_end) {
  vector[size(in_view)] sorted = x[in_view];
  return append_row(run_sums(sorted, view_end), 0)[view];
}
