"""Counting with decision diagrams, whose size depends on the clauses' structure and not on the count."""
