# Writes max_t.json. Run it from this folder; it needs mvtnorm and jsonlite.
# The library integrates a tail against the density of the scale. This does the reverse: the
# density of the maximum against the distribution function of the scale, by adaptive quadrature.

pieces <- function(f, edges) sum(mapply(function(a, b)
  integrate(f, a, b, subdivisions = 25, rel.tol = 1e-11, abs.tol = 0, stop.on.error = FALSE)$value, head(edges, -1), edges[-1]))

studentize <- function(density, t, df) {
  scale <- function(w) if (is.finite(df)) pchisq(df * (w / t)^2, df) else w > t
  edges <- sort(unique(c(0, .01, .1, 1:8, seq(10, 70, 3), t * (1 + c(-9, -3, 0, 3, 9) / sqrt(2 * df)))))
  pieces(function(w) sapply(w, density) * scale(w), edges[edges >= 0 & edges <= 70])
}

range_density <- function(k) function(w) {
  z <- seq(-8, 8, .02)
  between <- pnorm(w / 2 - abs(z)) - pnorm(-w / 2 - abs(z))
  k * (k - 1) / (2 * pi) * exp(-w^2 / 4) * sum(exp(-z^2) * between^(k - 2)) * .02
}

product_density <- function(loadings) function(w) {
  l <- unique(loadings); n <- tabulate(match(loadings, l)); s <- sqrt(1 - l^2); e <- seq(-8, 8, .01)
  2 * dnorm(w) * sum(sapply(seq_along(l), function(i) {
    x <- l[i] * w + s[i] * e; f <- dnorm(e) * .01
    for (j in seq_along(l)) f <- f * (pnorm((w - l[j] * x) / s[j]) - pnorm((-w - l[j] * x) / s[j]))^(n[j] - (i == j))
    n[i] * sum(f)
  }))
}

points <- rbind(
  expand.grid(t = c(.4, 3, 6, 40, 1e5), df = c(.2, 1, 2.5, 27)),
  expand.grid(t = c(1.5, 4, 5.5, 9, 36), df = c(400.5, 1e8, Inf)),
  data.frame(t = c(1e100, 1e11), df = c(1.5, 27)))
remembering <- function(f) { force(f); seen <- new.env()
  function(w) { key <- sprintf("%a", w); if (is.null(seen[[key]])) seen[[key]] <- f(w); seen[[key]] } }
tails <- function(density, t) { density <- remembering(density)
  list(t = t, df = pmin(points$df, 1e300), p = mapply(function(t, df) studentize(density, t, df), t, points$df)) }

range <- lapply(c(3, 6, 50, 5000), function(k) c(list(means = k), tails(range_density(k), points$t * sqrt(2))))
product <- lapply(
  list(rep(sqrt(.5), 4), c(.3, -.8, .6), c(.999, .999, .995), c(0, .1, .1), rep(sqrt(.5), 300), rep(.97, 40)),
  function(l) c(list(loadings = l), tails(product_density(l), points$t)))

set.seed(1)
random <- function(m, rank) cov2cor(tcrossprod(matrix(rnorm(m * rank) + .5, m)))
steps <- cov2cor(tcrossprod(diff(diag(5))))
general <- lapply(list(random(3, 4), random(4, 6), random(5, 7), random(5, 3), random(4, 2), steps, random(8, 12)), function(R) {
  t <- c(1, 2, 3); m <- nrow(R)
  inside <- function(t) mvtnorm::pmvt(rep(-t, m), rep(t, m), df = 12, corr = R, algorithm = mvtnorm::GenzBretz(2e6, 3e-6))[1]
  list(correlation = R, t = t, df = 12, p = 1 - sapply(t, inside))
})

jsonlite::write_json(list(range = range, product = product, general = general), "max_t.json", digits = NA, auto_unbox = TRUE)
