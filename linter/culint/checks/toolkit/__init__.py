"""Uses of the toolkit's C++ names in configurations that lack them."""
