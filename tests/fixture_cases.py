"""The cases of fixtures/RULE/CASE."""

import re

from support import REPOSITORY, flags_in

MARK = re.compile(rb"[ \t]*(?:(?://|#) expect: ([\w-]+(?:, *[\w-]+)*)|/\* expect: ([\w-]+) \*/)")
CASES = sorted(path for path in REPOSITORY.glob("fixtures/*/*") if not path.name.startswith("."))


def files_of(case):
    if case.is_file():
        return {case.name: case.read_bytes()}
    paths = sorted(path for path in case.rglob("*") if path.is_file() and ".culint_cache" not in path.parts)
    return {path.relative_to(case).as_posix(): path.read_bytes() for path in paths}


def marks_in(files):
    return sorted(
        (rule.strip(), name, data.count(b"\n", 0, mark.start()) + 1)
        for name, data in files.items()
        for mark in MARK.finditer(data)
        for rule in (mark[1] or mark[2]).decode().split(",")
    )


def prepared(case, files=None):
    """Its files, or others in their place, and its flags. The marks and flags are taken out, so no rule sees them."""
    files = files or files_of(case)
    flags = [flag for data in files.values() for flag in flags_in(data.decode("utf-8", "replace"))]
    bare = {name: re.sub(rb"\A(//|#) flags:[^\r\n]*", b"", MARK.sub(b"", data)) for name, data in files.items()}
    return bare, ["--select", case.parent.name, *flags]


def case_name(case):
    return f"{case.parent.name}/{case.name}"
