coco <- read.csv("coco.csv")  # simulated
lin <- epiR::epi.ccc(coco$physician, coco$patient, ci = "z-transform")

result <- rbind(
  ccc = unlist(lin$rho.c),
  limits = unlist(lin$sblalt[c("est", "lower", "upper")])
)
colnames(result) <- c("estimate", "lower", "upper")
