"""The search engine: bit-parallel depth-first search, compiled by Numba."""
