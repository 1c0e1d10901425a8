"""Measures the limits of each GPU and of ptxas, and the sizes of the toolkit's types."""
