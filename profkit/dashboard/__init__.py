"""Many runs as one page: the history of each case, and its trade-offs against the others."""
