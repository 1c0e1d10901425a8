"""What names mean: declarations, lookup, types, templates and references."""
