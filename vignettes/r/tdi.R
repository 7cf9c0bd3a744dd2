coco <- read.csv("coco.csv")  # simulated
fit <- quantreg::rq(abs(physician - patient) ~ duration + tolerance, tau = 0.9, data = coco)

result <- coef(summary(fit, se = "nid"))[, 1:2]
colnames(result) <- c("estimate", "se")
