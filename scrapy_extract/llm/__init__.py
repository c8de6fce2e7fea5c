"""Asking a language model for records, and checking what it says."""
