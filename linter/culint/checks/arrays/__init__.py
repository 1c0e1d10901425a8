"""Arrays whose bounds are known only at run time."""
