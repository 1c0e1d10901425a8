"""Follows Cargo build scripts to the compilers that they call."""
