# Usage: regression.R ROWS FILE   Saves what R's qr, lm and glm give, or if the file exists, stops
# unless they give the same again.

arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[1])
p <- n %/% 10
set.seed(21)
x <- matrix(rnorm(n * p), n)
y <- x %*% matrix(runif(p * 2), p) + rnorm(n * 2)
group <- factor(seq_len(n) %% 5)
square <- x[1:p, ]
triangle <- square * upper.tri(square) + diag(p) * p

of_fit <- function(fit) {
  list(unclass(fit)[c("coefficients", "residuals", "effects", "rank", "qr")], vcov(fit))
}
full_rank <- list(
  tall = qr(x),
  square = qr(square),
  wide = qr(t(x)),
  triangle = qr(triangle),
  q = qr.Q(qr(x)),
  solved = qr.solve(square, y[1:p, ]),
  lm = of_fit(lm(y ~ x + group)),
  weighted = of_fit(lm(y[, 1] ~ x, weights = runif(n))),
  wide_lm = unclass(lm(y[1:5, 1] ~ x[1:5, ]))[c("coefficients", "rank")],
  glm = of_fit(glm(rpois(n, exp(x[, 1] / 2)) ~ x, family = poisson))
)
pivoted <- list(
  twin = qr(cbind(x[, 1], x)),
  zero = qr(cbind(0, x)),
  tolerant = qr(cbind(x, x[, 1] + 1e-3 * y[, 1] / p), tol = 1e-2),
  aliased = of_fit(lm(y[, 1] ~ x + I(x[, 1] - x[, 2])))
)
if (file.exists(arguments[2])) {
  saved <- readRDS(arguments[2])
  stopifnot(all.equal(full_rank, saved$full_rank, tolerance = 1e-9))
  stopifnot(identical(pivoted, saved$pivoted))
} else {
  saveRDS(list(full_rank = full_rank, pivoted = pivoted), arguments[2])
}
