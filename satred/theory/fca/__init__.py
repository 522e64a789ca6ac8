"""Formal concept analysis: contexts, concept lattices and their diagrams."""
