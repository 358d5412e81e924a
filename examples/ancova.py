"""An unbalanced two-way ANCOVA with unequal variances and a control group."""

import sumsq as sq

data, order = "examples/diets_synthetic.csv", {"diet": ["control", "low", "high"]}
fit = sq.fit("weight ~ diet * sex + baseline", data, vcov="HC3", levels=order)
print(fit.anova().apa())
print(fit.means("diet").versus("control").apa())
fit.means("diet", "sex").plot().savefig("ancova.png", dpi=300)
