"""A static linter for CUDA source consistency."""

__version__ = "0.1.0"
