"""Time sumsq beside its peers, and check that they agree. Run `python -m benchmarks --help`."""
