"""The interpreter, its policies and its summaries."""
