# Fits N coefficients, 4096 unless given, to 2N exact observations by least squares, in R.
#
#   updraft run Rscript regression.R

n <- as.integer(c(commandArgs(trailingOnly = TRUE), 4096)[1])
set.seed(1)
design <- matrix(rnorm(2 * n * n), ncol = n)
truth <- rnorm(n)
estimate <- solve(crossprod(design), crossprod(design, design %*% truth))

error <- max(abs(estimate - truth))
cat(sprintf("largest error in a coefficient: %.1e\n", error))
stopifnot(error < 1e-10)
