"""An interpreter that runs a function in every configuration at once."""
