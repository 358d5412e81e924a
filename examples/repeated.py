"""Two between and two within factors, from a wide sheet with one blank."""

import sumsq as sq

long = sq.stack("examples/memory_wide_synthetic.csv", ["day*"], ["day", "task"], "recall", sep="_")
fit = sq.fit("recall ~ training * age * day * task", long, subject="id", within=["day", "task"])
print(fit.anova(), fit.anova().apa(), sep="\n\n")
print(fit.means("training", by="day").pairs().apa())
fit.plot("means", "day", "training", by="task").savefig("repeated.png", dpi=300)
