"""An option that does not apply is an error, and the remedy is in the command's own terms."""

import pytest

from sumsq.cli.front import in_shell
from sumsq.notes import Option, Verb

MODEL = "long.csv 'y ~ g * time'"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"anova {MODEL} --statistic wilks", "--statistic is for MANOVA"),
        (f"anova {MODEL} --outcomes x", "--outcomes takes the place of the response"),
        (f"anova {MODEL} --seed 1", "--seed goes with --permutations"),
        (f"anova {MODEL} --correction gg", "--correction is for repeated measures"),
        (f"explain {MODEL} --format apa", "no APA form"),
        (f"report {MODEL} -o out.pdf", "ends with .html"),
        (f"anova {MODEL} --subject id", "--subject id with --within time"),
        (
            f"anova {MODEL} --method reml",
            "--method does not apply to a linear model. It is for models",
        ),
        (f"anova {MODEL} --values y", "--values goes with --stack"),
        (f"anova {MODEL} --sheet 2", "--sheet does not apply"),
        (f"anova {MODEL} --levels g", "--levels takes NAME=VALUE"),
        (f"anova {MODEL} --within ''", "--within is empty"),
        (f"anova {MODEL} --format yaml", "--format must be 'text'"),
        (f"anova {MODEL} --format csv -o out.json", "ends with .csv, not 'out.json'"),
        ("anova long.csv '~ g' --outcomes x --ranks", "--ranks does not apply to many outcomes"),
        ("anova long.csv '~ g' --outcomes 'z*'", "'z*' matches no column"),
        ("anova long.csv 'cbind(x, y) ~ g' --seed 0", "--seed does not apply to MANOVA"),
        ("anova lung.csv 'y ~ g'", "Did you mean 'long.csv'?"),
        ("anova long.csv 'y ~ `[red]`'", "'[red]' is not a column"),
        ("anova long.csv 'y ~ g * x' --type 3 --at x=low", "--at needs a finite number for 'x'"),
        (f"fit {MODEL} --type 3", "--type goes with --show effect-sizes"),
        (f"fit {MODEL} --show stats --level 0.9", "--level goes with --show coef"),
        (f"fit {MODEL} --no-random", "--no-random goes with --predict"),
        (f"fit {MODEL} --show coef,stats --format json", "json holds one table"),
        (f"fit {MODEL} --plot residuals", ".png, .svg or .pdf"),
        (f"means {MODEL}", "'g' and 'time'"),
        (f"means {MODEL} g --mark letters", "--mark goes with --plot"),
        (f"means {MODEL} g --adjust holm", "--adjust goes with a comparison"),
        (f"means {MODEL} g --pairs --alpha 0.1", "--alpha goes with --letters"),
        (f"means {MODEL} g --weights proportional", "use --weighting proportional"),
        (f"means {MODEL} g --weighting w", "--weighting must be 'equal'"),
        (f"means {MODEL} g --contrast 1,-1", "--contrast takes a name"),
        (f"means {MODEL} g --contrast 'c: a=1/0'", "--contrast takes a name"),
        (f"means {MODEL} g --simple-effects --level 0.9", "--level does not apply"),
        ("anova long.csv '~ g'", "The formula has no response"),
        ("anova 'y ~ g' long.csv", "looks like a file"),
        (f"means {MODEL} time --trend", "--levels"),
        (f"compare {MODEL}", "`sumsq compare` needs at least two"),
    ],
)
def test_refusals(refusal, line, message):
    assert message in refusal(line)


def test_a_line_that_cannot_be_parsed(run):
    outcome = run(f"anova {MODEL} '[red]'")
    assert (outcome.status, outcome.out) == (2, "")
    assert "[red]" in outcome.err


@pytest.mark.parametrize(
    ("part", "typed"),
    [
        (Option("vcov", "welch"), "--vcov welch"),
        (Option("by"), "--by"),
        (Option("separator", ";"), "--separator ';'"),
        (Option("within", ["a", "b"]), "--within a,b"),
        (Option("levels", {"g": ["low", "a, b"]}), "--levels 'g=low,\"a, b\"'"),
        (Option("weights", "equal"), "--weighting equal"),
        (Option("random", False), "--no-random"),
        (Verb("effect_sizes"), "`sumsq fit --show effect-sizes`"),
        (Verb("plot", ("residuals",)), "`sumsq fit --plot FILE --kind residuals`"),
        (Verb("means", ("a", Option("by", "b"))), "`sumsq means FILE FORMULA a --by b`"),
        (Verb("anova", (Option("type", 3),)), "`sumsq anova --type 3`"),
        (Verb("read", (Option("missing", [-99]),)), "--missing -99"),
        (Verb("versus", ("placebo",)), "--versus placebo"),
        (Verb("to_pandas"), "Python's to_pandas()"),
    ],
)
def test_remedies_are_in_the_commands_terms(part, typed):
    assert in_shell(part) == typed


@pytest.mark.parametrize("level", ["alpha=2", "check()", "type=3"])
def test_the_users_text_is_left_alone(run, refusal, folder, level):
    rows = [f"{g},{h},{y}" for g, h in [(level, "p"), ("b", "p"), ("b", "q")] for y in (1, 2, 4)]
    (folder / "odd.csv").write_text("\n".join(["g,h,y", *rows]))
    assert f"1 empty cell: ({level}, q)." in " ".join(run("anova odd.csv 'y ~ g * h'").out.split())
    assert f"'{level}'" in refusal("anova odd.csv 'y ~ g' --levels g=b")
