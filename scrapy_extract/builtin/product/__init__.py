"""The built-in prior for the page of one product."""
