"""What a piece of work has read, so that an edit repeats only the work that it can change.

Reading a file's code and looking up a word are noted as they happen. A result that is remembered keeps the notes that
were made while it was worked out, and hands them to whoever uses it again. Macros, includes and build facts need no
notes: a change to those repeats everything.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Any, Generic, TypeVar, cast

from msgspec import Struct

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
Method = TypeVar("Method", bound=Callable[..., Any])

_numbers = count()


class Reads:
    """The notes of one piece of work. Use it as a context to take them, and `note` it when its result is reused."""

    __slots__ = ("_outer", "notes", "number")

    def __init__(self) -> None:
        self.notes: set[Hashable] = set()

    def __enter__(self) -> "Reads":
        self._outer, log.notes = log.notes, self.notes
        return self

    def __exit__(self, *_: object) -> None:
        log.notes = self._outer
        del self._outer
        self.number = next(_numbers)  # higher than that of all the work which it used
        if self.notes:
            log.notes.add(self)


def readers_by_note(works: Sequence[Reads]) -> dict[Hashable, int]:
    """For each note, the set of those works that made it, or used a result that did. Shared work is visited once."""
    found: dict[Hashable, int] = {}
    users = {work: 1 << index for index, work in enumerate(works)}
    pending = [(-work.number, work) for work in works]
    heapify(pending)
    while pending:
        work = heappop(pending)[1]
        own = users.pop(work)
        for each in work.notes:
            if type(each) is not Reads:
                others = found.get(each, own)
                found[each] = own if others is own else others | own
            elif each in users:
                users[each] |= own
            else:
                users[each] = own
                heappush(pending, (-each.number, each))
    return found


class _Unheard(set[Hashable]):
    def add(self, note: Hashable) -> None:
        """Outside all work that is recorded."""


class _Log:
    __slots__ = ("notes",)

    def __init__(self) -> None:
        self.notes: set[Hashable] = _Unheard()


# One thread at a time analyses.
log = _Log()


class Anywhere(Struct, frozen=True, gc=False):
    """A word that was looked for in every file."""

    word: str


class Excerpt(Struct, frozen=True, gc=False):
    """Of a file, declarations were read that were found by name, and of its functions' bodies this range."""

    path: str
    start: int = 0
    end: int = 0
    only_names: bool = False  # and of that only which names it has, other than those of its locals


class Outline(Struct, frozen=True, gc=False):
    """A file's declarations were looked through, or picked by their places."""

    path: str


class Conditions(Struct, frozen=True, gc=False):
    """The `#if`s of a file were looked through."""

    path: str


class Sought(Struct, frozen=True, gc=False):
    """A word whose uses were looked for, with the text around them, in a file of which only excerpts were read."""

    word: str
    path: str


class InScripts(Struct, frozen=True, gc=False):
    """The summaries of the Python files were used, and a word, if any, was looked for in them."""

    word: str = ""


class KeptResult(Struct, frozen=True, gc=False):
    """A result that is kept on disk was used. What it rests on may change, as long as its digest does not."""

    digest: int


class Instead:
    """As a context: a wide note that is made in it counts as a narrower one."""

    __slots__ = ("_narrow", "_was_noted", "_wide")

    def __init__(self, wide: Hashable, narrow: Hashable) -> None:
        self._wide, self._narrow = wide, narrow

    def __enter__(self) -> None:
        self._was_noted = self._wide in log.notes

    def __exit__(self, *_: object) -> None:
        log.notes.add(self._narrow)
        if not self._was_noted:
            log.notes.discard(self._wide)


def only_within(path: str, start: int, end: int) -> Instead:
    """Whatever is read of one file stays within an excerpt."""
    return Instead(path, Excerpt(path, start, end))


@contextmanager
def unnoted() -> Iterator[None]:
    """What is read in this context is no concern of the work around it."""
    outer, log.notes = log.notes, _Unheard()
    try:
        yield
    finally:
        log.notes = outer


def note(what: Hashable) -> None:
    """Any of these, one of the classes above, or a record to repeat:

    - the path of a file whose code was read;
    - a text that was looked for among the words of some files;
    - such files: a set of them as an int, or `~index` for one.
    """
    log.notes.add(what)


class Memo(Generic[Key, Value]):
    """Remembers results by key, with what each one read."""

    __slots__ = ("known",)

    def __init__(self) -> None:
        self.known: dict[Key, tuple[Value, Reads | None]] = {}

    def get(self, key: Key, compute: Callable[..., Value], *arguments: object) -> Value:
        known = self.known.get(key)
        if known is None:
            with Reads() as reads:
                value = compute(*arguments)
            self.known[key] = value, reads if reads.notes else None
            return value
        if known[1] is not None:
            log.notes.add(known[1])
        return known[0]


def remembered(method: Method) -> Method:
    """A `Memo` for each object, keyed by a method's positional arguments. Put `@property` above for an attribute."""
    name = f"_memo_of_{method.__qualname__}"

    @wraps(method)
    def recall(self: object, *arguments: Hashable) -> object:
        memo = self.__dict__.get(name)
        if memo is None:
            memo = self.__dict__[name] = Memo()
        known = memo.known.get(arguments)  # as in `get`, since the call costs more than the rest
        if known is None:
            return memo.get(arguments, method, self, *arguments)
        if known[1] is not None:
            log.notes.add(known[1])
        return known[0]

    return cast(Method, recall)
