"""The Python interface to reduction: `reduce`, the queries of a Reduction, and their results."""
