"""What outlives a page: on disk for one machine, or in Redis for several."""
