"""The built-in prior for an article."""
