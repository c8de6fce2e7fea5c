"""CSS and XPath, evaluated for all of a page's records at once."""
