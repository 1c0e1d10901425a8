"""The real projects on which culint is measured."""
