"""What benchmark harnesses print or save, one module a format. A runtime keeps its own."""
