"""Published heuristics. Each yields its intermediate attribute sets, and the last one is its result."""
