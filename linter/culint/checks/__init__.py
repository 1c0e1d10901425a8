"""The comparisons behind the rules, one folder for each family."""
