"""Follows Makefiles to the nvcc and CMake commands in their recipes."""
