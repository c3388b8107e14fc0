"""One module or package per input format. Each offers a `FORMAT` and knows only the model."""
