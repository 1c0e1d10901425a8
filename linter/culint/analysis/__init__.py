"""What is true across files: macros, presence, calls, host values and what a kernel does."""
