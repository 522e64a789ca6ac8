"""Which attributes separate which pairs of objects: relations, granules, clauses and pair counts."""
