"""Where the host, the build and the kernels are compared."""
