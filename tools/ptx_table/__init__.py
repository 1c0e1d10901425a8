"""Measures the PTX table with NVIDIA's ptxas releases. See docs/ptx-table.md."""
