"""Development tools: benchmarks, and measuring the tables with NVIDIA's compilers."""
