"""What kernels and launches ask of a GPU, against what it and ptxas allow."""
