"""Decision rules of tables, and granular rules of decision contexts."""
