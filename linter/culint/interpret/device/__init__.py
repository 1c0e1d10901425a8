"""What a kernel does on each target."""
