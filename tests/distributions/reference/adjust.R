# Writes adjust.json. Run it from this folder; it needs jsonlite.
t <- c(2.9, -.4, 2.2, -2.25, 7.5, 0); df <- c(30, 12.5, 44, 20, 61, 30); p <- 2 * pt(-abs(t), df)
each <- function(p, alpha) list(p = p, critical = qt(1 - alpha / 2, df))
jsonlite::write_json(list(t = t, df = df, methods = list(
  none = each(p, .1),
  bonferroni = each(p.adjust(p, "bonferroni"), .1 / 6),
  holm = each(p.adjust(p, "holm"), .1 / 6),
  fdr = each(p.adjust(p, "BH"), .1 / 6),
  sidak = each(1 - (1 - p)^6, 1 - .9^(1 / 6)),
  scheffe = list(p = pf(t^2 / 3, 3, df, lower.tail = FALSE), critical = sqrt(3 * qf(.9, 3, df))),
  tukey = list(p = ptukey(abs(t) * sqrt(2), 4, df, lower.tail = FALSE), critical = qtukey(.9, 4, df) / sqrt(2))
)), "adjust.json", digits = NA)
