"""One module per output format. Each offers `write(analysis, file)`, for a binary file."""
