# Dense work in R, at the order given. Prints steps as programs.py describes.

order <- as.integer(commandArgs(trailingOnly = TRUE))
set.seed(1)
general <- matrix(runif(order^2, -1, 1), order)
other <- matrix(runif(order^2, -1, 1), order)
left <- rnorm(order)
right <- rnorm(order)
definite <- general + t(general) + diag(order, order)
block <- general[1:(order / 3), 1:(order / 3)]
symmetric <- block + t(block)

step <- function(name, factors) {
  # An argument is evaluated at its first use.
  seconds <- system.time(factors)[["elapsed"]]
  row <- left[seq_len(nrow(factors[[1]]))]
  for (factor in factors) row <- if (is.matrix(factor)) row %*% factor else row * factor
  cat(sprintf("%s\t%g\t%.17g\n", name, seconds, abs(sum(row * right[seq_along(row)]))))
}

step("A %*% B", list(general %*% other))
step("crossprod", list(crossprod(general)))
step("solve", list(solve(general, other)))
step("chol2inv(chol)", list(chol2inv(chol(definite))))
step("eigen", with(eigen(symmetric), list(vectors, values, t(vectors))))
step("svd", with(svd(block), list(u, d, t(v))))
