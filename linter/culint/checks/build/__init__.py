"""Faults in build files."""
