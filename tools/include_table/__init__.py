"""Measures which header brings in which names in each release."""
