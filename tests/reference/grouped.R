# Reference values for repeated measures, error strata and mixed models, on synthetic data.
# Run from this folder: Rscript grouped.R. Needs afex, emmeans, car, lmerTest, pbkrtest, jsonlite.
suppressMessages({library(afex); library(emmeans); library(lmerTest); library(jsonlite)})
set.seed(20270102)
expected <- list()
keep <- function(name, d) write.csv(d, file.path("grouped", paste0(name, ".csv")), row.names = FALSE)
terms_of <- function(t, ...) data.frame(term = trimws(rownames(t)), ...)

# Two between factors, unbalanced, and two within factors, without sphericity.
people <- data.frame(id = sprintf("p%02d", 1:19), arm = sample(rep(c("a", "b", "c"), c(7, 6, 6))))
people$sex <- ave(people$arm, people$arm, FUN = function(v) rep(c("f", "m", "f"), length.out = length(v)))
d <- merge(people, expand.grid(day = paste0("d", 1:3), task = paste0("t", 1:2), stringsAsFactors = FALSE))
d$y <- round(with(d, rnorm(19)[factor(id)] + (arm == "b") * (day == "d3") + rnorm(nrow(d), sd = c(1, 1, 2.5)[factor(day)])), 2)
keep("repeated", d)
for (type in 2:3) {
  fit <- suppressMessages(aov_ez("id", "y", d, c("arm", "sex"), c("day", "task"), type = type))
  for (correction in c("GG", "HF")) {
    t <- suppressWarnings(anova(fit, correction = correction, es = "ges"))
    expected[[sprintf("repeated-%d-%s", type, tolower(correction))]] <- terms_of(t, df = t$`num Df`,
      df_error = t$`den Df`, f = t$F, p = t$`Pr(>F)`, generalized_eta2 = t$ges)
  }
}
s <- summary(emmeans(fit, "day", by = "arm", model = "multivariate"))
expected[["repeated-means"]] <- data.frame(estimate = s$emmean, se = s$SE, df = s$df)

# Error strata: crossed within subjects with cells missing, and incomplete blocks.
strata <- function(name, formula, d) {
  keep(name, d); d[] <- lapply(d, function(x) if (is.character(x)) factor(x) else x)
  s <- summary(suppressWarnings(aov(formula, d)))
  expected[[name]] <<- do.call(rbind, lapply(names(s), function(level) {
    t <- s[[level]][[1]]; terms_of(t, stratum = sub("Error: ", "", level), df = t$Df, ss = t$`Sum Sq`) }))
}
strata("gaps", y ~ arm * day + task + Error(id / (day * task)), d[-c(3, 30, 31, 77), ])
b <- data.frame(block = rep(paste0("b", 1:10), each = 3), variety = paste0("v", combn(5, 3)))
b$y <- round(rnorm(10)[factor(b$block)] + as.integer(factor(b$variety)) / 2 + rnorm(30), 2)
strata("incomplete_blocks", y ~ variety + Error(block), b)

# A weighted mixed model with a random slope crossed with a random intercept.
m <- data.frame(g = sprintf("g%02d", sample(14, 130, TRUE)), h = paste0("h", sample(7, 130, TRUE)),
  f = sample(c("p", "q", "r"), 130, TRUE), x = round(rnorm(130, 2), 2), w = round(runif(130, 0.5, 2), 2))
m$y <- round(with(m, x + (f == "r") + rnorm(14, 0, 2)[factor(g)] + rnorm(14)[factor(g)] * x +
  rnorm(7)[factor(h)] + rnorm(130) / sqrt(w)), 2)
keep("mixed", m)
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-12))
fit <- lmer(y ~ x + f + (x | g) + (1 | h), m, weights = w, control = tight)
t <- anova(fit); v <- as.data.frame(VarCorr(fit)); r <- as.data.frame(ranef(fit))
expected[["mixed"]] <- list(loglik = c(logLik(fit)), aic = AIC(fit), ml = c(logLik(refitML(fit))),
  anova = terms_of(t, df_error = t$DenDF, f = t$`F value`), sds = v$sdcor[is.na(v$var2)],
  correlation = v$sdcor[!is.na(v$var2)], fitted = unname(fitted(fit)),
  population = unname(predict(fit, re.form = NA)),
  effects = data.frame(group = r$grpvar, level = r$grp, term = gsub("[()]", "", r$term), estimate = r$condval, se = r$condsd))
plain <- lmer(y ~ x + f + (x | g) + (1 | h), m, control = tight)
t <- anova(plain, ddf = "Kenward-Roger")
expected[["kenward-roger"]] <- terms_of(t, df_error = t$DenDF, f = t$`F value`)
expected[["leverage"]] <- unname(hatvalues(plain))
t <- suppressMessages(anova(lmer(y ~ x + (1 | g), m), plain))
expected[["likelihood-ratio"]] <- list(chi2 = t$Chisq[2], df = t$Df[2], p = t$`Pr(>Chisq)`[2])

expected[["one-term"]] <- anova(lmer(y ~ f + (f | g), m, control = tight))$DenDF

writeLines(toJSON(expected, digits = I(12), auto_unbox = TRUE), "grouped/expected.json")
