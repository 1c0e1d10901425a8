"""Compares what culint says of kernels' resources with ptxas and with a GPU."""
