"""The engines, which see clauses or pair counts but no table, and the drivers that combine their results."""
