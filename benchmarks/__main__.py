"""Time sumsq beside its peers. The exit status is 1 if an answer differs or anything fails."""

import argparse
import sys
from compileall import compile_dir
from importlib import import_module
from pathlib import Path

import sumsq
from benchmarks.output import report
from benchmarks.settings import Settings

# The seconds that each suite gives to repeating one contender.
_BUDGETS = {
    "targets": 2.0,
    "shapes": 0.5,
    "verbs": 1.0,
    "memory": 2.0,
    "figures": 1.0,
    "experiments": 1.0,
    "screens": 2.0,
    "app": 0.0,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suite", nargs="?", default="targets", choices=_BUDGETS)
    add("-k", action="append", metavar="NAME", help="only names that hold NAME; repeat to narrow")
    add("--scale", type=float, default=1.0, help="multiply the size of the large workloads")
    add("--budget", type=float, metavar="SECONDS", help="time for repeating each contender")
    add("--limit", type=float, default=180, metavar="SECONDS", help="stop a peer after this long")
    add("--fastest", action="store_true", help="skip the peers known to be far behind the fastest")
    add("--markdown", action="store_true", help="print the table as Markdown")
    given = parser.parse_args()
    budget = _BUDGETS[given.suite] if given.budget is None else given.budget
    settings = Settings(given.scale, budget, given.fastest, tuple(given.k or ()), given.limit)

    # pip compiles the peers' bytecode, but not that of an editable install.
    compile_dir(Path(sumsq.__file__).parent, quiet=1)

    rows = []
    for row in import_module(f"benchmarks.suites.{given.suite}").run(settings):
        print(row.progress(), file=sys.stderr, flush=True)
        rows.append(row)
    if not rows:
        parser.error(f"no workload of {given.suite} matches {' and '.join(settings.patterns)}")
    print(file=sys.stderr)
    print(report(rows, given.markdown))
    return int(any(row.faults for row in rows))


if __name__ == "__main__":
    sys.exit(main())
