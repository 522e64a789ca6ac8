"""Problems as clauses over the attributes: their interface, constraints, simplification and export."""
