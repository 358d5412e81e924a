# Tables of terms for the peers that have none of their own, and the reading of answers.

# One column of a table, as a list named by term.
by_term <- function(table, column) {
  values <- setNames(table[, column], trimws(rownames(table)))
  as.list(values[!is.na(values) & names(values) != "(Intercept)"])
}

f_table <- function(labels, f, df, df_error) {
  structure(cbind(df, f, p = pf(f, df, df_error, lower.tail = FALSE)), dimnames = list(labels, c("df", "f", "p")))
}

# Entry [i, j] says whether term j contains term i; a term contains itself.
containment <- function(layout) {
  holds <- attr(layout, "factors") > 0
  crossprod(holds) == colSums(holds)
}

# Type II or III from one fit, by Wald tests on its sum-coded coefficients.
wald_table <- function(fit, formula, d, type) {
  layout <- terms(formula)
  term_of <- attr(model.matrix(layout, head(na.omit(head(d, 100)), 1)), "assign")
  estimate <- coef(fit)
  covariance <- vcov(fit)
  stopifnot(length(estimate) == length(term_of))
  wald <- function(chosen) {
    at <- term_of %in% chosen
    if (any(at)) sum(estimate[at] * solve(covariance[at, at], estimate[at])) else 0
  }
  inside <- containment(layout)
  statistic <- sapply(seq_len(nrow(inside)), function(term) {
    above <- if (type == 2) setdiff(which(inside[term, ]), term)
    wald(c(term, above)) - wald(above)
  })
  df <- tabulate(term_of)
  f_table(rownames(inside), statistic / df, df, fixest::degrees_freedom(fit, "t"))
}

# Type II from nested fits in which every term made only of factors is absorbed, so that no
# dummy column is built. Each distinct model is fitted once. The design must have full rank.
absorbed_table <- function(formula, d, weights = NULL) {
  layout <- terms(formula)
  inside <- containment(layout)
  labels <- rownames(inside)
  parts <- strsplit(labels, ":")
  if (anyNA(d)) d <- na.omit(d)
  absorbed <- sapply(parts, function(names) all(sapply(d[names], is.factor)))
  df <- sapply(parts, function(names) prod(pmax(sapply(d[names], nlevels) - 1, 1)))
  known <- list()
  residual_ss <- function(kept) {
    highest <- kept & absorbed & rowSums(inside[, kept & absorbed, drop = FALSE]) == 1
    model <- paste("y ~", paste(c(1, labels[kept & !absorbed]), collapse = " + "))
    if (any(highest)) model <- paste(model, "|", paste(gsub(":", "^", labels[highest]), collapse = " + "))
    if (is.null(known[[model]])) {
      known[[model]] <<- fixest::feols(
        as.formula(model), d,
        weights = weights, vcov = "iid", fixef.rm = "none", notes = FALSE
      )$ssr
    }
    known[[model]]
  }
  df_error <- nrow(d) - 1 - sum(df)
  ss <- sapply(seq_along(labels), function(term) {
    without <- !inside[term, ]
    residual_ss(without) - residual_ss(replace(without, term, TRUE))
  })
  f_table(labels, ss / df / (residual_ss(rep(TRUE, length(labels))) / df_error), df, df_error)
}

# Type II for y ~ a * b on a matrix of outcomes, with Benjamini-Hochberg q-values. The matrix is
# rotated once; the other order of the main effects needs only the first rows of the result.
many_table <- function(d) {
  design <- model.matrix(~ a * b, d)
  term_of <- attr(design, "assign")
  factored <- qr(design)
  effects <- qr.qty(factored, d$y)
  model <- seq_along(term_of)
  df_error <- nrow(d) - length(model)
  error <- colSums(effects[-model, ]^2) / df_error
  swapped <- order(match(term_of, c(0, 2, 1, 3)))
  a_last <- qr.qty(qr(qr.R(factored)[, swapped]), effects[model, ])
  pieces <- list(a_last[term_of[swapped] == 1, ], effects[which(term_of == 2), ], effects[which(term_of == 3), ])
  lapply(pieces, function(piece) {
    f <- colMeans(piece^2) / error
    p <- pf(f, nrow(piece), df_error, lower.tail = FALSE)
    list(f = f, p = p, q = p.adjust(p, "BH"))
  })
}
