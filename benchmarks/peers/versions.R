suppressMessages(library(rjags))
packages <- c("vcd", "epiR")
versions <- c(format(getRversion()), format(jags.version()), sapply(packages, packageDescription, fields = "Version"))
cat(paste(c("R", "JAGS", packages), versions), sep = ", ")
