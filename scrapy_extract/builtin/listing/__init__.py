"""The built-in prior for the main list of a page."""
