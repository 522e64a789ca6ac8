"""Slow, literal readings of the definitions. Nothing here imports satred."""
