"""Whether culint finds the lists that public projects state."""
