"""`python -m sumsq` is the `sumsq` command."""

import sys

from sumsq.cli import main

if __name__ == "__main__":
    sys.exit(main())
