"""Which GPUs reach each launch."""
