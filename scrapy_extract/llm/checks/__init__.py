"""Checking the values that a model gives against the page."""
