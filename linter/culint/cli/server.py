"""`culint server`."""

from argparse import Namespace


def run(arguments: Namespace) -> int:
    from culint.server.main import serve

    return serve()
