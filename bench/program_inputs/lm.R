# R's lm, with the observations and predictors given. Prints a step as programs.py describes.

sizes <- as.integer(commandArgs(trailingOnly = TRUE))
set.seed(1)
x <- matrix(runif(prod(sizes), -1, 1), sizes[1])
y <- drop(x %*% rnorm(sizes[2])) + rnorm(sizes[1])
weights <- rnorm(sizes[2] + 1)

seconds <- system.time(fit <- lm(y ~ x))[["elapsed"]]
cat(sprintf("lm\t%g\t%.17g\n", seconds, abs(sum(weights * coef(fit)))))
