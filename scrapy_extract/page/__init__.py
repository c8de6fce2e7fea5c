"""A page: its tree, its index, its rows and tables, its metadata and its views."""
