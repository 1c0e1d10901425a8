"""Measures where CUTLASS's tags, schedules, atoms and macros work."""
