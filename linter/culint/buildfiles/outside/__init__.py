"""Reads what runs a build from outside: workflows, Dockerfiles, scripts, presets and packaging."""
