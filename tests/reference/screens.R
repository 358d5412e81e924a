# Writes screens/expected.json from limma. Run it in this folder.
library(limma)
samples <- read.csv("../../examples/samples_synthetic.csv", stringsAsFactors = TRUE)
sheet <- read.csv("../../examples/proteins_synthetic.csv", row.names = 1)
all <- log2(as.matrix(sheet[, as.character(samples$sample)]))
y <- all[1:60, ]
design <- model.matrix(~ group + batch, samples)

# A row for each outcome: knockout against control, which limma has exactly as a coefficient.
moderated <- function(y) {
  fit <- eBayes(suppressWarnings(lmFit(y, design)))
  p <- fit$p.value[, 2]
  lapply(list(
    estimate = -fit$coefficients[, 2], t = -fit$t[, 2], df = fit$df.total, p = p,
    q = p.adjust(p, "BH")
  ), unname)
}

sparse <- y
sparse[1, !samples$sample %in% c("C1", "K1", "R1")] <- NA
sparse[1, c("C1", "K1", "R1", "C2")] <- c(10, 12, 11, 10)
full <- all[complete.cases(all), ]
alike <- full / lmFit(full, design)$sigma * seq(0.9, 1.1, length.out = nrow(full))
expected <- list(
  plain = moderated(y), no_df = moderated(sparse), alike = lapply(moderated(alike), head, 60)
)
jsonlite::write_json(expected, "screens/expected.json", digits = 12, na = "null")
