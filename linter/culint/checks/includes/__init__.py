"""Names and headers that only some toolkits bring in."""
