"""Schemas: checked and compiled once, then run a field at a time over a whole page."""
