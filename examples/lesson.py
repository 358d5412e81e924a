"""Why ANOVA is regression: does GPA differ with where students sit? Run from the project root."""

import sumsq as sq

fit = sq.fit("gpa ~ seat", "examples/gpa.csv", levels={"seat": ["front", "middle", "back"]})
print(fit.explain())  # dummy columns, least squares, and F as a comparison of two regressions
print(sq.compare(sq.fit("gpa ~ 1", "examples/gpa.csv"), fit))  # that comparison, made directly
print(fit.anova())  # the same F, under its usual name
fit.plot("decomposition").savefig("decomposition.png", dpi=200)
print(fit.anova().apa())
