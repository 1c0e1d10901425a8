"""Readers that learn each file's targets from the build, without running it."""
