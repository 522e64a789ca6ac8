"""Reading files and data frames into tables and hypergraphs, and writing tables."""
