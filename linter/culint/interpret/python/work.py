"""Results that are kept between runs of Python, with what each one cost and which words it depends on."""

from collections.abc import Callable, Hashable, Iterator, Set
from typing import TYPE_CHECKING, Any, TypeVar

from culint.source.reads import Reads, note

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# Statements and expressions that one function leads to, when it is run from the top.
MAX_STEPS = 2_500

Result = TypeVar("Result")


class TooManyStepsError(Exception):
    pass


class Work:
    """One run of some code. `parts` are the runs that it needed, at any depth, itself among them."""

    __slots__ = ("parts", "reads", "steps", "words")

    def __init__(self, words: Set[str]) -> None:
        self.words, self.steps, self.parts = words, 0, {self}
        self.reads = Reads()

    def names_any(self, words: Set[str]) -> bool:
        return bool(words) and not all(each.words.isdisjoint(words) for each in self.parts)


class _Shared(dict[Hashable, list[tuple[Any, Work]]]):
    def __init__(self, project: "Project") -> None:
        super().__init__()


class Results:
    """A result that is reused costs the steps that it first took, so a budget does not depend on what ran before.

    What names nothing that is `followed` is the same for every analysis of the project, and they share it.
    """

    def __init__(self, project: "Project", followed: Set[str]) -> None:
        self._followed = followed
        self._shared = project.lasting(_Shared)
        self._own: dict[Hashable, list[tuple[Any, Work]]] = {}
        self.start()

    def start(self) -> None:
        """Give a new run from the top its budget."""
        self.steps, self._work, self._paid = 0, Work(frozenset()), set[Work]()

    def forget(self) -> None:
        """More is followed now, which earlier runs may have passed over."""
        self._own.clear()

    def step(self) -> None:
        self._work.steps += 1
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooManyStepsError

    def under(self, key: Hashable, is_private: bool = False) -> Iterator[tuple[Any, Work]]:
        yield from self._own.get(key, ())
        if not is_private:
            yield from (each for each in self._shared.get(key, ()) if not each[1].names_any(self._followed))

    def reuse(self, work: Work) -> None:
        self._work.parts |= work.parts
        note(work.reads)
        if work not in self._paid:
            new = work.parts - self._paid
            self._paid |= new
            self.steps += sum(each.steps for each in new)
            if self.steps > MAX_STEPS:
                raise TooManyStepsError

    def measured(self, words: Set[str], run: Callable[[], Result]) -> tuple[Result, Work]:
        outer, work = self._work, Work(words)
        self._work = work
        self._paid.add(work)
        try:
            with work.reads:
                return run(), work
        finally:
            self._work = outer
            outer.parts |= work.parts

    def keep(self, key: Hashable, result: object, work: Work, is_private: bool = False) -> None:
        kept = self._own if is_private or work.names_any(self._followed) else self._shared
        kept.setdefault(key, []).append((result, work))
