"""The strategies that need no setup: which text on a page is which field."""
