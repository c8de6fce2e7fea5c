"""The built-in patterns, and the checks that tell a real match from a look-alike."""
