"""Inline PTX that a supported configuration compiles and rejects."""
