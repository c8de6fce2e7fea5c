"""Which text on a page is this field? "None" is an answer."""
