jobs <- read.csv("sensitizers.csv")
scale <- c("none", "likely", "high")
counts <- table(factor(jobs$expert1, scale), factor(jobs$expert2, scale))

result <- rbind(
  unweighted = vcd::Kappa(counts)$Unweighted,
  linear = vcd::Kappa(counts, weights = "Equal-Spacing")$Weighted,
  quadratic = vcd::Kappa(counts, weights = "Fleiss-Cohen")$Weighted
)
colnames(result) <- c("estimate", "se")
