"""Keys, antikeys and functional dependencies of relations and schemes."""
