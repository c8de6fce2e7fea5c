"""What the package needs of the process: threads, files, logging and the garbage collector."""
