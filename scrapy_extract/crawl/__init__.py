"""A crawl's bookkeeping: its responses, retries, stats, rejects and summary."""
