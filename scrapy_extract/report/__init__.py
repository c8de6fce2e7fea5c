"""The HTML report of a crawl."""
