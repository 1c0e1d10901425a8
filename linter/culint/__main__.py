"""`python -m culint`."""

from culint.cli.main import run

run()
