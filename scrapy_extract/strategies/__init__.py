"""The strategies: thin layers over the packages that do the work."""
