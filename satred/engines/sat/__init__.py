"""The SAT engine: enumeration by blocking clauses, and minima by MaxSAT."""
