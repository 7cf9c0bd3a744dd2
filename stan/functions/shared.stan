// The functions that every program has.
#include functions/wall.stan
#include functions/loadings.stan
#include functions/conditioning.stan
#include functions/predictors.stan
#include functions/prior.stan
#include functions/effects.stan if n_effects
#include functions/raters.stan if n_sampled

// For Python, which has no other way to read the model's variables at a point. `#arguments` stands for
// that file's declarations: see boundagree/engines/programs.py.
vector moments_at(vector free, vector innovation, #arguments data/shared.stan) {
  #include model/moments.stan
  return moments;
}

vector reported_at(vector whitened, vector innovation, #arguments data/shared.stan) {
  #include model/generated.stan
  return reported;
}

vector natural_at(vector free, vector innovation, #arguments data/shared.stan) {
  #include model/coefficients.stan
  return natural;
}
