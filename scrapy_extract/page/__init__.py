"""A page, its views, and the ways to cut a view into chunks."""
