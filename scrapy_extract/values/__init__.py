"""Text to typed values, a page's worth at a time, without guessing."""
