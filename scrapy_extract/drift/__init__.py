"""A template's life in a crawl: checked on every page, doubted, and mended."""
