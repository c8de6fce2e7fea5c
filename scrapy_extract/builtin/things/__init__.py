"""Reading a page by the names and types of the fields that are asked for."""
