"""The data model: tables, hypergraphs, costs and notes. Subpackages read, write and discretize them."""
