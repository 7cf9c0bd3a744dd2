library(gnm)
cells <- subset(read.csv("vision.csv"), gender == "female")
cells <- transform(cells, right = factor(right), left = factor(left))
formulas <- list(
  independence = n ~ right + left,
  `quasi-independence` = n ~ right + left + Diag(right, left),
  symmetry = n ~ Symm(right, left),
  `quasi-symmetry` = n ~ right + left + Symm(right, left)
)
fits <- lapply(formulas, glm, family = poisson, data = cells)

result <- cbind(deviance = sapply(fits, deviance), df = sapply(fits, df.residual))
