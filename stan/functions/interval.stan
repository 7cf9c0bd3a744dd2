// Standard normal probabilities of intervals. An open end is a huge finite limit.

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

/** P(low < Z < high). The interval is mirrored into the lower tail, where nothing cancels. */
vector interval_prob(vector low, vector high) {
  return 0.5 * (erfc(fmax(low, -high) * sqrt(0.5)) - erfc(fmax(high, -low) * sqrt(0.5)));
}

/** log P(low < Z < high), for intervals whose probability may underflow. */
vector log_interval_prob(vector low, vector high) {
  vector[rows(low)] top = log_Phi(fmin(high, -low));
  return top + log1m_exp(log_Phi(fmin(low, -high)) - top);
}
