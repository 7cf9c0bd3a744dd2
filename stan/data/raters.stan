// Raters who are a sample. Each has a bias, a slope on the item's factor and a log variance of noise, in
// that order, and their innovations come before all others.
int<lower=0> n_sampled;
array[n_sampled > 0 ? n_sources : 0] int<lower=1> rater;

// A normal approximation to the likelihood of those effects, about `rater_centre`. Its gradient there is
// rater_score - rater_response * (free - rater_origin). A row of `rater_information` is the upper triangle
// of a rater's 3 x 3 matrix, by rows. `rater_overlap` is as in functions/effects.stan, for the bias, and for the
// slope with the bias unknown.
// While `probing`, the innovations are the effects themselves, in their own units, and have no prior.
int<lower=0, upper=1> probing;
vector[3 * n_sampled] rater_centre;
vector[3 * n_sampled] rater_score;
vector[n_sampled > 0 ? K : 0] rater_origin;
matrix[3 * n_sampled, K] rater_response;
matrix[n_sampled, 6] rater_information;
matrix[n_sampled, 2] rater_overlap;
