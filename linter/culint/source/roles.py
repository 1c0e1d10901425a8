"""What a file is for, as far as its path from the project's top says."""

import re

_TEST_FOLDERS = r"tests?|testing|bench(?:es|marks?)?"
_TEST_SCRIPTS = r"(?:(?:test|bench|benchmark)_\w*|conftest|\w+_test)\.py$"
_TEST = re.compile(rf"(?:^|[/\\])(?:(?:{_TEST_FOLDERS})[/\\]|{_TEST_SCRIPTS})")
_EXAMPLE = re.compile(r"(?:^|[/\\])(?:\w*examples?|docs)[/\\]")


def is_test_or_benchmark(relative_path: str) -> bool:
    return bool(_TEST.search(relative_path))


def is_of_the_product(relative_path: str) -> bool:
    """What a test or an example lets through says nothing about the product's own callers."""
    return not (is_test_or_benchmark(relative_path) or _EXAMPLE.search(relative_path))
