"""What comments claim about toolkits."""
