// For ordinal.stan, where the N cells are single ratings and each item's factor is summed out: see
// functions/sums.stan. Open classes come first, and `side` is -1 for the highest.
int<lower=0> n_open;
int<lower=0> n_sides;
vector[n_sides] side;

// Distinct items, in blocks that have as many members each and share a rule. A rule uses some of the nodes.
// Each array named `..._edge` has 0, and then the last position of each block.
int<lower=0> n_row_blocks;
array[n_row_blocks + 1] int row_edge;
array[n_row_blocks + 1] int member_edge;
array[n_row_blocks + 1] int used_edge;
vector[row_edge[n_row_blocks + 1]] row_count;
array[member_edge[n_row_blocks + 1]] int<lower=1> member;
array[used_edge[n_row_blocks + 1]] int<lower=1> used;
vector[used_edge[n_row_blocks + 1]] used_weight;

// A rater's replicates are one member of their item: a view. Views are numbered after the single ratings.
int<lower=0> n_repeated;
int<lower=0> n_repeated_open;
array[n_repeated] int<lower=1> repeated_rating;
int<lower=0> n_view_blocks;
array[n_view_blocks + 1] int view_edge;
array[n_view_blocks + 1] int reading_edge;
array[reading_edge[n_view_blocks + 1]] int<lower=1> reading;
int<lower=0> n_view_nodes;
vector[n_view_nodes] view_node;
vector[n_view_nodes] view_weight;
