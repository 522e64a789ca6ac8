"""Times satred beside other programs. Run `python -m benchmarks --help` in a clone."""
