"""What several engines use: bounds, local search, thresholds, and undoing decomposition."""
