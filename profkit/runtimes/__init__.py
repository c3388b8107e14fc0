"""One module or package per ML runtime, and what they share. `registry` lists them."""
