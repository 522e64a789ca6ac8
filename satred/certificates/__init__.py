"""Certificates of results. Only `proving` may use the criteria, the pair kernel or the engines."""
