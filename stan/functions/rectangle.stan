// Rules for the log probability that a normal score, or a pair of them, falls in its class.
// Each is cheap on some cells and wrong on others. The caller picks one per cell, and checks it.
// The columns of `classes` are the middle and the half width of the first class, the same of the
// second, and then each class's open side: 1 above, -1 below, or 0. `node` and `weight` are a
// quadrature rule on (0, 1). Needs interval.stan.

/**
 * Both classes narrow. Rounding adds uniform noise to a score, so the probability is the area
 * times the density of score plus noise at the middle: a normal density with the noise's
 * variance added, corrected by its fourth cumulant.
 */
vector narrow_pair(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor, data matrix classes) {
  int n = rows(cor);
  vector[n] noise1 = square(classes[:, 2]) / 3;
  vector[n] noise2 = square(classes[:, 4]) / 3;
  vector[n] v1 = square(sigma1) + noise1;
  vector[n] v2 = square(sigma2) + noise2;
  vector[n] v12 = cor .* sigma1 .* sigma2;
  vector[n] scale = inv(v1 .* v2 - square(v12));
  vector[n] d1 = classes[:, 1] - mu1;
  vector[n] d2 = classes[:, 3] - mu2;
  vector[n] pull1 = v2 .* d1 - v12 .* d2;
  vector[n] pull2 = v1 .* d2 - v12 .* d1;
  vector[n] fourth = (square(noise1) / 20) .* (square(square(pull1) .* scale - 3 * v2) - 6 * square(v2))
                     + (square(noise2) / 20) .* (square(square(pull2) .* scale - 3 * v1) - 6 * square(v1));
  return log(classes[:, 2] .* classes[:, 4] * (2 / pi()))
         + 0.5 * (log(scale) - (d1 .* pull1 + d2 .* pull2) .* scale) - fourth .* square(scale);
}

/** One score in a narrow class, as in narrow_pair. */
vector narrow_single(vector mu, vector sigma, data matrix classes) {
  int n = rows(mu);
  vector[n] noise = square(classes[:, 2]) / 3;
  vector[n] curve = inv(square(sigma) + noise);
  vector[n] z2 = square(classes[:, 1] - mu) .* curve;
  return log(classes[:, 2] * sqrt(2 / pi())) + 0.5 * (log(curve) - z2)
         - (square(noise) / 20) .* square(curve) .* (square(z2 - 3) - 6);
}

/** start + step * node, for each cell and node; the cell varies fastest. */
vector along(vector start, vector step, data vector node) {
  return to_vector(append_col(start, step) * append_row(rep_row_vector(1, rows(node)), node'));
}

/** Each cell's value at each of k nodes. */
vector at_nodes(vector value, data int k) {
  return to_vector(rep_matrix(value, k));
}

/** The first class finite: integrate its density times P(second class | first score). */
vector strip_pair(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                  data matrix classes, data vector node, data vector weight) {
  int n = rows(cor);
  int k = rows(node);
  vector[n] middle = (classes[:, 1] - mu1) ./ sigma1;
  vector[n] half = classes[:, 2] ./ sigma1;
  vector[n] scale = inv_sqrt(1 - square(cor));
  vector[n] other = scale ./ sigma2;
  vector[n] slope = cor .* scale;
  vector[n * k] gap = along((classes[:, 3] - mu2) .* other - slope .* middle, slope .* half, 1 - 2 * node);
  vector[n * k] width = at_nodes(classes[:, 4] .* other, k);
  vector[n * k] height = exp(-0.5 * square(along(middle, half, 2 * node - 1))) .* interval_prob(gap, width);
  return log(half .* (to_matrix(height, n, k) * (weight * sqrt(2 / pi()))));
}

/**
 * As strip_pair, in logs, for outliers. The first class may be open: the nodes are then spread
 * from its finite limit to infinity, on the scale of the conditional SD.
 */
vector tail_pair(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                 data matrix classes, data vector node, data vector weight) {
  int n = rows(cor);
  int k = rows(node);
  vector[n] open = square(classes[:, 5]);
  vector[n] direction = classes[:, 5] + 1 - open;
  vector[n] spread = sqrt(1 - square(cor));
  vector[n] start = ((classes[:, 1] - direction .* classes[:, 2]) - mu1) ./ sigma1;
  vector[n] length = (2 * (1 - open) .* classes[:, 2]) ./ sigma1 + open .* spread;
  vector[n * k] stretch = inv(1 - to_vector(open * node'));
  vector[n * k] z = at_nodes(start, k) + at_nodes(length, k) .* (to_vector(direction * node') .* stretch);
  vector[n] other = inv(sigma2 .* spread);
  vector[n * k] gap = at_nodes((classes[:, 3] - mu2) .* other, k) - z .* at_nodes(cor ./ spread, k);
  vector[n * k] width = at_nodes(classes[:, 4] .* other, k);
  matrix[n, k] log_height = to_matrix(
      log(square(stretch) .* to_vector(rep_matrix(weight', n))) - 0.5 * square(z) + log_interval_prob(gap, width), n, k);
  vector[n] total;
  for (i in 1:n) {
    total[i] = log_sum_exp(log_height[i]);
  }
  return total + log(length / sqrt(2 * pi()));
}

/**
 * Both classes open. The probability's derivative in the correlation is the density at the
 * corner (Plackett 1954), which is smooth in Fisher's z: integrate that from independence.
 */
vector corner_pair(vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                   data matrix classes, data vector node, data vector weight) {
  int n = rows(cor);
  int k = rows(node);
  vector[n] a = (classes[:, 5] .* mu1 - (abs(classes[:, 1]) - classes[:, 2])) ./ sigma1;
  vector[n] b = (classes[:, 6] .* mu2 - (abs(classes[:, 3]) - classes[:, 4])) ./ sigma2;
  vector[n] z = atanh((classes[:, 5] .* classes[:, 6]) .* cor);
  matrix[n, k] root = exp(z * node');
  matrix[n, k] odds = square(root);
  matrix[n, k] total = 1 + odds;
  matrix[n, k] height = root ./ total
      .* exp(-0.125 * total .* (rep_matrix(square(a - b), k) + rep_matrix(square(a + b), k) ./ odds));
  return log(Phi(a) .* Phi(b) + z .* (height * (weight / pi())));
}

/**
 * Log probabilities of cells that share a rule. Rules 1 to 4 are the pair rules above, in order;
 * rules 5 to 7 are for the first score alone: narrow, any class, and in logs.
 */
vector log_class_prob(data int rule, vector mu1, vector mu2, vector sigma1, vector sigma2, vector cor,
                      data matrix classes, data vector node, data vector weight) {
  int n = rows(classes);
  vector[n] out;
  if (rule == 1) {
    out = narrow_pair(mu1, mu2, sigma1, sigma2, cor, classes);
  } else if (rule == 2) {
    out = strip_pair(mu1, mu2, sigma1, sigma2, cor, classes, node, weight);
  } else if (rule == 3) {
    out = tail_pair(mu1, mu2, sigma1, sigma2, cor, classes, node, weight);
  } else if (rule == 4) {
    out = corner_pair(mu1, mu2, sigma1, sigma2, cor, classes, node, weight);
  } else if (rule == 5) {
    out = narrow_single(mu1, sigma1, classes);
  } else {
    vector[n] middle = (classes[:, 1] - mu1) ./ sigma1;
    vector[n] half = classes[:, 2] ./ sigma1;
    if (rule == 6) {
      out = log(interval_prob(middle, half));
    } else {
      out = log_interval_prob(middle, half);
    }
  }
  return out;
}
