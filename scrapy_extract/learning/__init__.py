"""Deriving selectors from values, noticing when they stop working, and mending them."""
