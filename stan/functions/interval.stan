// Standard normal probabilities of intervals. An open end is a huge finite limit. Each interval is
// mirrored into the lower tail, where nothing cancels.

/** log Phi(x), to full relative precision however far x is into the lower tail. */
vector log_Phi(vector x) {
  real edge = -30;  // erfc underflows soon after; from here the asymptotic series is good to 1e-10
  vector[rows(x)] far = square(fmin(x, edge));
  vector[rows(x)] t = inv(far);
  real t_edge = inv(square(edge));
  return log(0.5 * erfc(fmax(x, edge) * -sqrt(0.5))) - 0.5 * (far - square(edge))
         + log(sqrt(t / t_edge) .* (1 - t .* (1 - t .* (3 - 15 * t)))
               / (1 - t_edge * (1 - t_edge * (3 - 15 * t_edge))));
}

/** P(|Z - middle| < half). */
vector interval_prob(vector middle, vector half) {
  vector[rows(half)] distance = abs(middle);
  return Phi(half - distance) - Phi(-(half + distance));
}

/** log P(|Z - middle| < half), for intervals whose probability may underflow. */
vector log_interval_prob(vector middle, vector half) {
  int n = rows(half);
  vector[n] distance = abs(middle);
  vector[2 * n] ends = append_row(half - distance, -(half + distance));
  vector[2 * n] below = log_Phi(ends);
  return head(below, n) + log1m_exp(tail(below, n) - head(below, n));
}
