"""Measures the toolkit's C++ surface from NVIDIA's headers."""
