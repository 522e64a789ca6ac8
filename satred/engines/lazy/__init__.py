"""Enumeration and relevance for problems whose minimal clauses are too many to build first."""
