"""The in-memory profile. Readers fill it, outputs read it; it imports nothing else of profkit."""
