"""Follows the Python that builds CUDA code: setup scripts, their helpers, and just-in-time builders."""
