library(gnm)
cells <- read.csv("ms_patients.csv")
scale <- c("Certain", "Probable", "Possible", "Doubtful")
cells <- within(cells, {
  city <- factor(city, c("Winnipeg", "New Orleans"))
  new_orleans <- factor(new_orleans, scale)
  winnipeg <- factor(winnipeg, scale)
  exact <- Diag(new_orleans, winnipeg, binary = TRUE)
  association <- as.integer(new_orleans) * as.integer(winnipeg)
})
fit <- glm(n ~ city * (new_orleans + winnipeg + exact + association), poisson, cells, epsilon = 1e-12)

result <- coef(summary(fit))[grep("exact|association", names(coef(fit))), 1:2]
colnames(result) <- c("estimate", "se")
