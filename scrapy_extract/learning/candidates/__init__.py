"""Proposals of where a value may be read, each with the evidence that it will last."""
