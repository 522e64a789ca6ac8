"""What a reduct must preserve: the Criterion type, one module per family, and the registry."""
