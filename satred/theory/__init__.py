"""Approximations, discernibility matrices, hypergraphs, concept lattices and functional dependencies."""
