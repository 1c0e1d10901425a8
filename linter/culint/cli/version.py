"""`culint version`."""

from argparse import Namespace

from culint import __version__
from culint.cli.main import CLEAN


def run(arguments: Namespace) -> int:
    print(f"culint {__version__}")
    return CLEAN
