"""What some tasks have read, indexed so that an edit finds the tasks that it can change."""

import os
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct, structs

from culint.cuda.configs import union
from culint.cuda.toolkits import DATA_FOLDER
from culint.source.reads import Anywhere, Conditions, Excerpt, InScripts, KeptResult, Outline, Sought

if TYPE_CHECKING:
    from culint.engine.local_edits import LocalEdit
    from culint.preprocess.project import Project

TaskSet: TypeAlias = int  # a bit for each task


class _Source(Struct, array_like=True, gc=False):
    whole: int = 0
    declarations: int = 0
    conditions: int = 0
    outline: int = 0
    sought: str = ""
    # A start, an end and a set for each range that was read, and for each of which only the names were.
    ranges: list[int] = []
    named: list[int] = []


class Dependencies(Struct, array_like=True):
    """A set of tasks is given by its place in `sets`. Words stand in one text as ` word=set`, which loads at once."""

    sets: list[bytes]
    sources: dict[int, _Source]  # by the file's index
    others: dict[str, int]
    words_anywhere: str
    # These were looked for only in the files that `searched` gives.
    words: str
    parts: dict[str, int]
    searched: list[tuple[bytes, int]]
    in_scripts: str  # the empty word has all that used the summaries of the Python files
    kept: dict[int, int]  # by the result's digest

    def _tasks(self, numbers: Iterable[int]) -> TaskSet:
        return union(int.from_bytes(self.sets[number]) for number in set(numbers))

    def _with_words(self, text: str, words: Iterable[str]) -> TaskSet:
        starts = (at + len(word) + 2 for word in words if (at := text.find(f" {word}=")) >= 0)
        return self._tasks(int(text[start : text.index(" ", start)]) for start in starts)

    def reading_all_of(self, index: int) -> TaskSet:
        return self._tasks([self.sources.get(index, _UNREAD).whole])

    def reading_part_of(self, index: int) -> TaskSet:
        return self._tasks([self.sources.get(index, _UNREAD).declarations])

    def reading_conditions_of(self, index: int) -> TaskSet:
        return self._tasks([self.sources.get(index, _UNREAD).conditions])

    def reading_ranges_of(self, index: int) -> TaskSet:
        return self._tasks(self.sources.get(index, _UNREAD).ranges[2::3])

    @property
    def read(self) -> list[int]:
        return [index for index, source in self.sources.items() if source.declarations or source.whole]

    def reading(self, index: int) -> TaskSet:
        return self.reading_all_of(index) | self.reading_part_of(index)

    def reading_others(self, paths: Iterable[str]) -> TaskSet:
        return self._tasks(self.others.get(path, 0) for path in paths)

    def looking_for(self, words: Collection[str], index: int) -> TaskSet:
        """Those that would see one of these words come or go in a file."""
        parts = (number for part, number in self.parts.items() if any(part in f" {word} " for word in words))
        among = self._with_words(self.words, words) | self._tasks(parts)
        searched = (number for files, number in self.searched if among and int.from_bytes(files) >> index & 1)
        return self._with_words(self.words_anywhere, words) | among & self._tasks(searched)

    def looking_in_scripts(self, words: Iterable[str] = ("",)) -> TaskSet:
        return self._with_words(self.in_scripts, words)

    def disturbed_by(self, edit: "LocalEdit", index: int) -> TaskSet:
        """Of those that read only part of the file."""
        source = self.sources.get(index, _UNREAD)
        ranges = source.ranges + source.named if edit.changes_names else source.ranges
        triples = zip(ranges[::3], ranges[1::3], ranges[2::3], strict=True)
        overlapping = self._tasks(number for start, end, number in triples if edit.disturbs(start, end))
        disturbed = overlapping | self._with_words(source.sought, edit.words)
        if edit.declared is not None:
            looking_up = self.looking_for(edit.declared, index) & self.reading_part_of(index)
            disturbed |= looking_up | self._tasks([source.outline])
        return disturbed

    def using_other_than(self, digest: int) -> TaskSet:
        return self._tasks(number for used, number in self.kept.items() if used != digest)

    @property
    def using_kept(self) -> TaskSet:
        return self._tasks(self.kept.values())

    def moved(self, edit: "LocalEdit", index: int) -> "Dependencies":
        def shifted(ranges: list[int]) -> list[int]:
            return [each if at % 3 == 2 else edit.shifted(each, is_end=at % 3 == 1) for at, each in enumerate(ranges)]

        source = self.sources[index]
        source = structs.replace(source, ranges=shifted(source.ranges), named=shifted(source.named))
        return structs.replace(self, sources=self.sources | {index: source})


_UNREAD = _Source()


def indexed(readers: Mapping[Hashable, TaskSet], project: "Project") -> Dependencies:
    """`readers` gives the tasks that made each note."""
    numbers: dict[TaskSet, int] = defaultdict(lambda: len(numbers), {0: 0})
    sources: dict[int, _Source] = defaultdict(_Source)
    declarations: dict[int, TaskSet] = defaultdict(int)
    others: dict[str, TaskSet] = defaultdict(int)
    searched: dict[TaskSet, int] = defaultdict(int)
    words: list[str] = []
    anywhere: list[str] = []
    sought: dict[int, list[str]] = defaultdict(list)
    in_scripts: list[str] = []
    parts, kept, by_path = dict[str, int](), dict[int, int](), project.by_path
    for note, tasks in readers.items():
        if type(note) is Excerpt:
            if unit := by_path.get(note.path):
                declarations[unit.index] |= tasks
                if note.end:
                    source = sources[unit.index]
                    (source.named if note.only_names else source.ranges).extend((note.start, note.end, numbers[tasks]))
            else:
                others[note.path] |= tasks
        elif isinstance(note, str):
            if note in by_path:
                sources[by_path[note].index].whole = numbers[tasks]
            elif os.sep in note:
                others[note] |= tasks
            elif note[0] == note[-1] == " ":
                words.append(f"{note[1:-1]}={numbers[tasks]}")
            else:
                parts[note] = numbers[tasks]
        elif type(note) is int:
            searched[tasks] |= note if note >= 0 else 1 << ~note
        elif type(note) is Conditions and note.path in by_path:
            sources[by_path[note.path].index].conditions = numbers[tasks]
        elif type(note) is Anywhere:
            anywhere.append(f"{note.word}={numbers[tasks]}")
        elif type(note) is Sought and (unit := by_path.get(note.path)):
            declarations[unit.index] |= tasks
            sought[unit.index].append(f"{note.word}={numbers[tasks]}")
        elif type(note) is Outline and (unit := by_path.get(note.path)):
            declarations[unit.index] |= tasks
            sources[unit.index].outline = numbers[tasks]
        elif type(note) is InScripts:
            in_scripts.append(f"{note.word}={numbers[tasks]}")
        elif type(note) is KeptResult:
            kept[note.digest] = numbers[tasks]
    for index, tasks in declarations.items():
        sources[index].declarations, sources[index].sought = numbers[tasks], _spaced(sought[index])
    # The cache as a whole is tied to culint's own tables, wherever they are installed.
    outside = {path: numbers[tasks] for path, tasks in others.items() if not path.startswith(DATA_FOLDER)}
    file_sets = [(_as_bytes(files), numbers[tasks]) for tasks, files in searched.items()]
    return Dependencies(
        [*map(_as_bytes, numbers)],
        dict(sources),
        outside,
        _spaced(anywhere),
        _spaced(words),
        parts,
        file_sets,
        _spaced(in_scripts),
        kept,
    )


def _as_bytes(bits: int) -> bytes:
    return bits.to_bytes(bits.bit_length() // 8 + 1)


def _spaced(entries: list[str]) -> str:
    return " ".join(("", *entries, ""))
