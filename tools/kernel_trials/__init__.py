"""Compare what culint says that a kernel does on each target with the PTX that nvcc makes of it."""
