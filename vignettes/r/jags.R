library(rjags)
petra <- read.csv("petra.csv")  # simulated
model <- "model {
  for (p in 1:2) {
    b_ccc[p] ~ dnorm(0, 1)
    for (r in 1:2) {
      b_mean[r, p] ~ dnorm(0, 1 / 5^2)
      b_var[r, p] ~ dnorm(0, 1 / 2^2)
    }
  }
  for (i in 1:length(x)) {
    for (r in 1:2) {
      mu[i, r] <- b_mean[r, 1] + b_mean[r, 2] * x[i]
      v[i, r] <- exp(b_var[r, 1] + b_var[r, 2] * x[i])
      y[i, r] ~ dbin(ilogit(z[i, r]), 28)
    }
    covariance[i] <- tanh(b_ccc[1] + b_ccc[2] * x[i]) * ((mu[i, 1] - mu[i, 2])^2 + v[i, 1] + v[i, 2]) / 2
    rest[i] <- v[i, 2] - covariance[i]^2 / v[i, 1]
    possible[i] ~ dbern(step(rest[i]))  # no correlation beyond 1
    z[i, 1] ~ dnorm(mu[i, 1], 1 / v[i, 1])
    z[i, 2] ~ dnorm(mu[i, 2] + covariance[i] / v[i, 1] * (z[i, 1] - mu[i, 1]), 1 / max(rest[i], 1e-12))
  }
}"
data <- with(petra, list(y = cbind(pet, ultrasound), x = das28 - mean(das28), possible = rep(1, length(pet))))
inits <- lapply(1:2, function(seed) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = seed))
jags <- jags.model(textConnection(model), data, inits, n.chains = 2, n.adapt = 1000, quiet = TRUE)
draws <- coda.samples(jags, c("b_mean", "b_var", "b_ccc"), 10000, progress.bar = "none")

result <- cbind(mean = colMeans(as.matrix(draws)), sd = apply(as.matrix(draws), 2, sd), ess = effectiveSize(draws))
