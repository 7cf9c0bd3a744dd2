// Declarations of the data that every program takes. An "edge" array holds 0 and then the last
// position of each run in a sorted array.

// Coefficients: agreement, mean, variance, the raters' precisions, two intracluster probits.
int<lower=1> K;
vector[K] origin;      // free values = origin + whitening * what the sampler sees
matrix[K, K] whitening;
vector[K] prior_mean;  // prior_root * (coefficients - prior_mean) is standard normal
matrix[K, K] prior_root;

// Sets of the raters' deviations from each other, each with a further multivariate Cauchy prior.
int<lower=0> n_sets;
array[n_sets + 1] int set_edge;
matrix[set_edge[n_sets + 1], K] deviations;
vector[n_sets] set_power;

// Designs, with a row for each covariate pattern. An index picks a rater's coefficients.
int<lower=2> R;
int<lower=1> G;
int<lower=1> P_mean;
int<lower=1> P_var;
int<lower=1> P;
array[R] matrix[G, P_mean] X_mean;
array[R, P_mean] int<lower=1, upper=K> mean_index;
array[R] matrix[G, P_var] X_var;
array[R, P_var] int<lower=1, upper=K> var_index;
matrix[G, P] X_agreement;
int<lower=0, upper=1> models_ccc;  // or else the correlation
matrix[R, K] precision_basis;      // takes the free values to the raters' precisions

// The wall: mapped group by group if there are groups, and otherwise radially.
int<lower=0> n_groups;
array[n_groups + 1] int group_edge;
matrix[P, P] wall_basis;
real<lower=0, upper=1> onset;

// A slot is a latent mean and SD. Without shared effects there is one for each pattern and rater.
// With them there is one for each rating, and `source` names the pair's pattern (two raters) or
// the rating's pattern and rater (more).
int<lower=1> n_slots;
int<lower=0> n_pairs;
int<lower=0> n_innovations;
int<lower=0> n_sources;
array[n_sources] int<lower=1> source;
vector[n_sources] count;
int<lower=0> n_sites;
vector[n_sites] centre;
vector[n_sites] noise;

// Who shares which effects; see functions/effects.stan.
int<lower=0> n_items;
array[n_items > 0 ? n_sources : 0] int<lower=1> item;
array[n_items + 1] int item_edge;
int<lower=0> n_members;
int<lower=0> n_clusters;
array[n_members] int<lower=1> cluster;
array[n_clusters + 1] int cluster_edge;
int<lower=0> n_seats;
array[n_seats > 0 ? n_sources : 0] int<lower=1> seat;
array[n_seats > 0 ? n_sources : 0] int<lower=1> by_seat;
array[n_seats + 1] int seat_edge;
array[n_seats] int<lower=1> seat_cluster;
array[n_seats > 0 ? n_clusters + 1 : 1] int seat_cluster_edge;
