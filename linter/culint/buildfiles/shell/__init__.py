"""Follows shell scripts far enough to see what they hand to a build. All other script formats lean on it."""
