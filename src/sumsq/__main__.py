"""`python -m sumsq` is the `sumsq` command."""

from sumsq_launcher import run

if __name__ == "__main__":
    run()
