"""Tests of the toolkit, the target and the GPU, taken apart and judged operand by operand."""
