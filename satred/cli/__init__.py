"""The `satred` command: each subcommand parses its arguments, calls the library and prints the result.

The library is imported lazily, so that --help and usage errors load neither NumPy nor Numba.
"""
