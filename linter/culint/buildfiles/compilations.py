"""One call of a compiler that a script makes."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from culint.buildfiles.model import FileBuild
from culint.buildfiles.nvcc_flags import (
    or_unknown,
    read_flags,
    refusal,
    requested_images,
    settings_from,
    without_overridden,
)
from culint.buildfiles.text import origins_of, split, traced
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits
from culint.buildfiles.unknowns import MARK, label_of, unknown
from culint.cuda.images import Image
from culint.source.spans import Span
from culint.source.unknowns import Unknown

if TYPE_CHECKING:
    from culint.buildfiles.runs import Run

SET_ARCHS = "set `archs` to the targets that the project ships"


class Request(NamedTuple):
    """An image, or None for ones that only the build knows."""

    image: Image | None
    origins: tuple[Span, ...] = ()
    is_certain: bool = True


class Compilation(NamedTuple):
    # What makes the call. Calls from one place in different runs are the same call.
    site: Span | None
    sources: tuple[str, ...]
    settings: FileBuild
    requests: tuple[Request, ...] = ()
    # The words that a tool refuses, each with a message and a remedy.
    refused: tuple[tuple[str, tuple[str, str]], ...] = ()
    flags: Sequence[str] = ()
    # Fewer than all if the script takes nvcc from one toolkit's folder.
    toolkits: Toolkits = EVERY_TOOLKIT

    @property
    def images(self) -> tuple[Image, ...]:
        """Empty if any is unknown."""
        known = self.certain_images
        return known if len(known) == len(self.requests) else ()

    @property
    def certain_images(self) -> tuple[Image, ...]:
        """It compiles these, whatever else."""
        return tuple(request.image for request in self.requests if request.image and request.is_certain)

    def because(self, reason: str, span: Span | None = None) -> "Compilation":
        """With this as what keeps its targets unknown."""
        obstacle = Unknown(reason, SET_ARCHS, span or self.site)
        return self._replace(settings=structs.replace(self.settings, obstacle=obstacle))

    def in_doubt(self, reason: str, span: Span | None = None) -> "Compilation":
        doubted = (request._replace(is_certain=False) for request in self.requests)
        return self.because(reason, span)._replace(requests=(*doubted, Request(None)))


def by_host_compiler(site: Span | None, sources: Sequence[str], flags: Sequence[str], folder: str) -> Compilation:
    return Compilation(site, tuple(sources), structs.replace(settings_from(read_flags(flags), folder), is_cuda=False))


def by_nvcc(
    run: "Run",
    site: Span | None,
    sources: Sequence[str],
    flags: Sequence[str],
    folder: str,
    doubtful: Collection[int] = (),
) -> Compilation:
    """`doubtful` holds the positions of the flags that may not be passed. An unknown flag may be a list of targets."""
    words = [(word, at not in doubtful) for at, flag in enumerate(flags) for word in _words(flag)]
    plain = [word if certain else f"-U{word[2:]}" for word, certain in words if certain or word[:2] in ("-D", "-U")]
    settings = structs.replace(settings_from(read_flags(plain, is_nvcc=True), folder), is_cuda=True)
    toolkit = (
        run.toolkit() if any(word.endswith(("all", "all-major")) and "Wall" not in word for word, _ in words) else None
    )
    requests: list[Request] = []
    refused = []
    reason = "no flag names a target, so nvcc's default applies"
    for flag, images in requested_images(
        without_overridden(read_flags([word for word, _ in words], is_nvcc=True)), toolkit
    ):
        word, certain = words[flag.position]
        requests += [Request(image, origins_of(word), certain) for image in or_unknown(images)]
        if MARK in word:
            label = label_of(word).removesuffix("gencode").strip("_~").lstrip("0123456789_~")
            reason = f"a flag depends on `{label}`" if label else "one of nvcc's flags is known only while building"
        elif images is None or not certain:
            reason = f"`{word}` depends on the machine that builds"
        # A name with no number lacks a variable that the user is meant to give.
        if certain and any(map(str.isdigit, flag.value)) and (fault := refusal(flag)):
            refused.append((traced(str(flag.value), word), fault))
    found = Compilation(site, tuple(sources), settings, tuple(requests), tuple(refused), flags)
    return found if found.images else found.because(reason)


def _words(flag: str) -> list[str]:
    """Build tools join flags with spaces, so one flag may hold several words."""
    words = split(flag) if " " in flag else [flag]
    return [unknown(f"{label_of(word)}~gencode") if word.startswith(MARK) else word for word in words]
