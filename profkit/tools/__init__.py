"""What every layer may need: the cache, other programs, progress, and declaring options."""
