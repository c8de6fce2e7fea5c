"""What changed since the last crawl: the history of each record, and adding a crawl to it."""
