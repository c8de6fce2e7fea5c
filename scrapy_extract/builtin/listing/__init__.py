"""The main list of a page, and the fields of its rows."""
