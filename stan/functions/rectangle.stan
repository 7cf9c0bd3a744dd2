// Rules for the log probability that a normal score, or a pair of them, falls in its class.
// Each is cheap on some cells and wrong on others. The caller picks one per cell, and checks it.
// They share one argument list: the means, SDs and class limits of the two scores, their
// correlation, and a quadrature rule on (0, 1). Needs interval.stan.

/**
 * Both classes narrow. Rounding adds uniform noise to a score, so the probability is the area
 * times the density of score plus noise at the midpoint: a normal density with the noise's
 * variance added, corrected by its fourth cumulant.
 */
vector narrow_pair(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                   data vector low1, data vector high1, data vector low2, data vector high2) {
  int n = rows(cor);
  vector[n] noise1 = square(high1 - low1) / 12;
  vector[n] noise2 = square(high2 - low2) / 12;
  vector[n] v1 = square(sigma1) + noise1;
  vector[n] v2 = square(sigma2) + noise2;
  vector[n] v12 = cor .* sigma1 .* sigma2;
  vector[n] scale = inv(v1 .* v2 - square(v12));
  vector[n] d1 = 0.5 * (low1 + high1) - mu1;
  vector[n] d2 = 0.5 * (low2 + high2) - mu2;
  vector[n] slope1 = (v2 .* d1 - v12 .* d2) .* scale;
  vector[n] slope2 = (v1 .* d2 - v12 .* d1) .* scale;
  vector[n] curve1 = v2 .* scale;
  vector[n] curve2 = v1 .* scale;
  return log((high1 - low1) .* (high2 - low2) / (2 * pi()))
         + 0.5 * (log(scale) - d1 .* slope1 - d2 .* slope2)
         - (square(noise1) / 20) .* (square(square(slope1) - 3 * curve1) - 6 * square(curve1))
         - (square(noise2) / 20) .* (square(square(slope2) - 3 * curve2) - 6 * square(curve2));
}

/** One score in a narrow class, as in narrow_pair. */
vector narrow_single(vector mu, vector sigma, data vector low, data vector high) {
  int n = rows(mu);
  vector[n] noise = square(high - low) / 12;
  vector[n] curve = inv(square(sigma) + noise);
  vector[n] z2 = square(0.5 * (low + high) - mu) .* curve;
  return log((high - low) / sqrt(2 * pi())) + 0.5 * (log(curve) - z2)
         - (square(noise) / 20) .* square(curve) .* (square(z2 - 3) - 6);
}

/** start + step * node, for each cell and node; the cell varies fastest. */
vector along(vector start, vector step, data vector node) {
  return to_vector(append_col(start, step) * append_row(rep_row_vector(1, rows(node)), node'));
}

/** The first class finite: integrate its density times P(second class | first score). */
vector strip_pair(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                  data vector low1, data vector high1, data vector low2, data vector high2,
                  data vector node, data vector weight) {
  int n = rows(cor);
  int k = rows(node);
  vector[n] start = (low1 - mu1) ./ sigma1;
  vector[n] width = (high1 - low1) ./ sigma1;
  vector[n] scale = inv_sqrt(1 - square(cor));
  vector[n] shift = cor .* start;
  vector[n] step = -cor .* width .* scale;
  vector[n * k] height = exp(-0.5 * square(along(start, width, node)))
      .* interval_prob(along(((low2 - mu2) ./ sigma2 - shift) .* scale, step, node),
                       along(((high2 - mu2) ./ sigma2 - shift) .* scale, step, node));
  return log(width .* (to_matrix(height, n, k) * (weight / sqrt(2 * pi()))));
}

/**
 * As strip_pair, in logs, for outliers. The first class may be open: the nodes are then spread
 * from its finite limit to infinity, on the scale of the conditional SD.
 */
vector tail_pair(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                 data vector low1, data vector high1, data vector low2, data vector high2,
                 data vector node, data vector weight) {
  int n = rows(cor);
  int k = rows(node);
  vector[n] open_below = floor(fmin(fmax(-low1 * 1e-20, 0), 1));
  vector[n] open = open_below + floor(fmin(fmax(high1 * 1e-20, 0), 1));
  vector[n] spread = sqrt(1 - square(cor));
  vector[n] start = (open_below .* high1 + (1 - open_below) .* low1 - mu1) ./ sigma1;
  vector[n] width = ((1 - open) .* (high1 - low1)) ./ sigma1 + open .* spread;
  vector[n] none = rep_vector(0, n);
  vector[n * k] stretch = inv(along(none + 1, -open, node));
  vector[n * k] z = along(start, none, node) + along(none, (1 - 2 * open_below) .* width, node) .* stretch;
  vector[n * k] shift = z .* along(cor ./ spread, none, node);
  matrix[n, k] log_height = to_matrix(
      log(square(stretch) .* along(none, none + 1, weight)) - 0.5 * square(z)
      + log_interval_prob(along((low2 - mu2) ./ (sigma2 .* spread), none, node) - shift,
                          along((high2 - mu2) ./ (sigma2 .* spread), none, node) - shift), n, k);
  vector[n] total;
  for (i in 1:n) {
    total[i] = log_sum_exp(log_height[i]);
  }
  return total + log(width / sqrt(2 * pi()));
}

/**
 * Both classes open. The probability's derivative in the correlation is the density at the
 * corner (Plackett 1954), which is smooth in Fisher's z: integrate that from independence.
 */
vector corner_pair(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                   data vector low1, data vector high1, data vector low2, data vector high2,
                   data vector node, data vector weight) {
  int n = rows(cor);
  int k = rows(node);
  vector[n] side1 = fmin(fmax(low1 + high1, -1), 1);  // 1 if open above, -1 if open below
  vector[n] side2 = fmin(fmax(low2 + high2, -1), 1);
  vector[n] a = (fmax(low1, -high1) - side1 .* mu1) ./ sigma1;
  vector[n] b = (fmax(low2, -high2) - side2 .* mu2) ./ sigma2;
  vector[n] z = atanh((side1 .* side2) .* cor);
  vector[n] none = rep_vector(0, n);
  vector[n * k] root = exp(along(none, z, node));
  vector[n * k] odds = square(root);
  vector[n * k] height = root ./ (1 + odds)
      .* exp((1 + odds) .* (along(square(a - b) / -8, none, node) + along(square(a + b) / -8, none, node) ./ odds));
  return log(0.25 * erfc(a * sqrt(0.5)) .* erfc(b * sqrt(0.5)) + z .* (to_matrix(height, n, k) * (weight / pi())));
}

/**
 * Log probabilities of cells that share a rule. Rules 1 to 4 are the pair rules above, in order;
 * rules 5 to 7 are for the first score alone: narrow, any class, and in logs. The columns of
 * `limits` are low1, high1, low2, high2.
 */
vector log_class_prob(data int rule, vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                      data matrix limits, data vector node, data vector weight) {
  if (rule == 1) {
    return narrow_pair(mu1, mu2, sigma1, sigma2, cor, limits[:, 1], limits[:, 2], limits[:, 3], limits[:, 4]);
  } else if (rule == 2) {
    return strip_pair(mu1, mu2, sigma1, sigma2, cor, limits[:, 1], limits[:, 2], limits[:, 3], limits[:, 4],
                      node, weight);
  } else if (rule == 3) {
    return tail_pair(mu1, mu2, sigma1, sigma2, cor, limits[:, 1], limits[:, 2], limits[:, 3], limits[:, 4],
                     node, weight);
  } else if (rule == 4) {
    return corner_pair(mu1, mu2, sigma1, sigma2, cor, limits[:, 1], limits[:, 2], limits[:, 3], limits[:, 4],
                       node, weight);
  } else if (rule == 5) {
    return narrow_single(mu1, sigma1, limits[:, 1], limits[:, 2]);
  } else if (rule == 6) {
    return log(interval_prob((limits[:, 1] - mu1) ./ sigma1, (limits[:, 2] - mu1) ./ sigma1));
  }
  return log_interval_prob((limits[:, 1] - mu1) ./ sigma1, (limits[:, 2] - mu1) ./ sigma1);
}
