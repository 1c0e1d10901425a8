"""TORCH_CUDA_ARCH_LIST, as `torch.utils.cpp_extension` reads it."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from culint.buildfiles.collector import Collector
from culint.buildfiles.compilations import Compilation, Request
from culint.buildfiles.model import IgnoredList
from culint.buildfiles.spellings import parse_listed, parse_torch_entry
from culint.buildfiles.text import origins_of, traced
from culint.buildfiles.unknowns import MARK
from culint.source.spans import Span

LIST_NAME = "TORCH_CUDA_ARCH_LIST"


class TorchLists:
    """Applies the list to extensions, and remembers over all runs which written lists were ever used."""

    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._used: set[Span] = set()
        self._ignored: dict[Span, IgnoredList] = {}

    def apply(
        self, found: Compilation, flags: Sequence[tuple[str, bool]], listed: Any, *, is_read: bool
    ) -> Compilation:
        """`flags` are the extension's own for nvcc, each with whether it is certain."""
        written = [origin for origin in origins_of(listed) if origin.path]
        self._used.update(origin for request in found.requests for origin in request.origins)
        # Where the project happens to be checked out is not its fault.
        root = self._collector.tree.root
        blocking = [(flag, certain) for flag, certain in flags if "arch" in flag.replace(root, "")]
        if not blocking and not found.requests:
            self._used.update(written)
            return self._with_list(found, listed, written)
        flag = next((flag for flag, certain in blocking if certain and MARK not in flag), None)
        if flag is None:
            self._used.update(written)
            return found
        is_accident = not found.requests
        for span in written[:1]:
            # A list that CI sets may be meant for other packages, and one that the script reads may choose its flags.
            if is_accident or (span.path.endswith(".py") and not is_read):
                self._ignored.setdefault(span, _ignored(span, flag, found.site, is_accident=is_accident))
        return found.in_doubt(f"`{flag}` makes PyTorch ignore {LIST_NAME}") if is_accident else found

    def _with_list(self, found: Compilation, listed: Any, written: Sequence[Span]) -> Compilation:
        if not listed or not isinstance(listed, str) or MARK in listed or listed == "native":
            return found.in_doubt(f"PyTorch builds for the GPUs that it finds, unless {LIST_NAME} says otherwise")
        entries = listed.replace(" ", ";").split(";")
        refused = next((entry for entry in entries if not parse_torch_entry(entry) and not entry[:1].isupper()), None)
        if refused is not None and written:
            return found._replace(refused=((traced(refused or str(listed), listed), _fault(refused)),)).in_doubt(
                f"{LIST_NAME} is not valid"
            )
        if not all(map(parse_torch_entry, entries)):
            return found.in_doubt("which GPUs a generation's name stands for varies with PyTorch's version")
        images = (image for entry in entries for image in parse_torch_entry(entry) or ())
        requests = tuple(Request(image, origins_of(listed)) for image in images)
        return found._replace(requests=requests, settings=structs.replace(found.settings, obstacle=None))

    def flags_for(self, found: Compilation) -> list[str]:
        return [
            traced(f"-gencode=arch=compute_{str(image.virtual)[3:]},code={image}", origins)
            for image, origins, _ in found.requests
            if image
        ]

    def report(self) -> None:
        self._collector.ignored_lists += [found for span, found in self._ignored.items() if span not in self._used]


def _ignored(span: Span, flag: str, site: Span | None, *, is_accident: bool) -> IgnoredList:
    remedy = "pass the targets as -gencode flags, or drop that flag" if is_accident else "remove the list, or the flags"
    reason = f'PyTorch drops {LIST_NAME} when an nvcc flag contains "arch", as `{flag}` does'
    return IgnoredList(span, reason, remedy, site, "passes that flag")


def _fault(entry: str) -> tuple[str, str]:
    if "," in entry:
        return "PyTorch does not split its list at commas", "separate the entries with semicolons"
    if not entry:
        remedy = "put exactly one semicolon or space between entries, and none around them"
        return "PyTorch refuses the empty entry in this list", remedy
    images = parse_listed(re.sub("^(sm|compute)_", "", entry))
    spelled = f"{images[0].target.capability}{images[0].target.suffix}" if images else "8.0"
    return f"PyTorch does not take `{entry}`", f"write it like {spelled}"
