"""The second depth of reading: tree-sitter's parse of one body or declaration, reduced to `syntax`."""
