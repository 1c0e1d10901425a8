"""culint's rules, one to a module. A module's docstring is the rule's documentation."""
