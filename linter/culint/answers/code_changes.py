"""The code that a GPU no longer gets, or newly gets.

Statements are followed from one state of the project to the other by their tokens, so that moving or reformatting them
and respelling their guards change nothing. Code that is rewritten counts only through the GPUs that it is for.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from culint.answers.blocks import Block, BlockedFile
from culint.answers.changes import ABSENT, COMPILED, NOT_COMPILED, Change
from culint.answers.gpu_tests import GpuTest, gpu_tests, tests_at
from culint.answers.names import short_name, with_class
from culint.answers.story import quote
from culint.checks.conditions.sites import Sites
from culint.cuda.configs import OF_TARGET, Configs, union
from culint.cuda.toolkits import Target
from culint.diagnostics.wording import describe_toolkits
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.index import index_of

_NUMBER = re.compile(r"\d+")


class _Pair(NamedTuple):
    """The same code on both sides, unless it was removed or added. `offset` is where it starts in the later."""

    old: Block | None
    new: Block | None
    offset: int = 0

    @property
    def shown(self) -> Block:
        block = self.new or self.old
        assert block
        return block

    @property
    def moves(self) -> tuple[Configs, Configs]:
        """The (toolkit, GPU) pairs that lose it, and those that gain it."""
        both = self.old.built & self.new.built if self.old and self.new else -1
        before, after = (each.gpus & both if each else 0 for each in (self.old, self.new))
        return before & ~after, after & ~before


def code_changes(before: Project, after: Project, gpus: Sequence[Target], *, is_host_same: bool) -> list[Change]:
    old_files, new_files = (
        {unit.path: file for unit in side.checked if (file := BlockedFile(unit)).builds} for side in (before, after)
    )
    pairs: list[_Pair] = []
    for path in sorted(old_files.keys() & new_files.keys()):
        if old_files[path].unit.summary.digest == new_files[path].unit.summary.digest:
            same = map(_Pair, old_files.pop(path).blocks, new_files.pop(path).blocks)
            moving = (pair for pair in same if any(pair.moves) and pair.shown.statements)
            pairs += (pair._replace(offset=pair.shown.statements[0][1]) for pair in moving)
    edited = (
        [block for path, file in files.items() if _is_edited(path, before, after) for block in file.blocks]
        for files in (old_files, new_files)
    )
    pairs += (pair for pair in _matched(*edited) if any(pair.moves))
    return [
        *(change for gpu in gpus for change in _of_gpu(gpu, pairs)),
        *_test_changes(before, after, gpus, is_host_same),
    ]


def _is_edited(path: str, before: Project, after: Project) -> bool:
    """As opposed to a file that the build has only taken up or dropped."""
    old, new = before.by_path.get(path), after.by_path.get(path)
    return not (old and new and old.summary.digest == new.summary.digest)


def _matched(old: list[Block], new: list[Block]) -> Iterator[_Pair]:
    places: dict[str, tuple[list[tuple[Block, int]], list[tuple[Block, int]]]] = {}
    for side, blocks in enumerate((old, new)):
        for block in blocks:
            for text, offset in block.statements:
                places.setdefault(text, ([], []))[side].append((block, offset))
    kept, shared, starts = Counter[Block](), Counter[tuple[Block, Block]](), dict[tuple[Block, Block], int]()
    for was, now in places.values():
        kept.update(block for block, _ in (*was, *now) if was and now)
        for earlier, later, offset in _moved(was, now):
            shared[earlier, later] += 1
            starts[earlier, later] = min(offset, starts.get((earlier, later), offset))
    # A common statement that is deleted here and added there is no evidence: most of a block must have moved.
    pairs = [
        _Pair(*blocks, starts[blocks])
        for blocks, count in shared.items()
        if 2 * count >= min(len(each.statements) for each in blocks)
    ]
    yield from pairs
    followed = {block for pair in pairs for block in pair[:2]}
    gone, fresh = (
        [
            each
            for each in blocks
            if each.is_for_some_targets and each not in followed and 2 * kept[each] < len(each.statements)
        ]
        for blocks in (old, new)
    )
    yield from _rewritten(gone, fresh)


def _moved(was: list[tuple[Block, int]], now: list[tuple[Block, int]]) -> Iterator[tuple[Block, Block, int]]:
    """The places of one statement whose GPUs have changed. One that is hoisted out of all branches has not moved."""
    common = Counter(block.gpus for block, _ in was) & Counter(block.gpus for block, _ in now)
    left: list[list[tuple[Block, int]]] = [[], []]
    for rest, side in zip(left, (was, now), strict=True):
        unmatched = common.copy()
        for block, offset in side:
            unmatched[block.gpus] -= 1
            rest += [(block, offset)] * (unmatched[block.gpus] < 0)
    before, after = (union(block.gpus for block, _ in rest) for rest in left)
    if before != after or len(left[0]) == len(left[1]):
        yield from ((earlier, later, offset) for (earlier, _), (later, offset) in zip(*left, strict=False))


def _rewritten(gone: list[Block], fresh: list[Block]) -> Iterator[_Pair]:
    """Blocks for some targets whose text is on one side only. Those for the same GPUs stand for each other."""
    was, now = ({each.gpus for each in blocks} for blocks in (gone, fresh))
    gone = [each for each in gone if each.gpus not in now]
    fresh = [each for each in fresh if each.gpus not in was]
    for block in gone:
        alike = (each for each in fresh if each.unit.path == block.unit.path and each.is_fallback == block.is_fallback)
        later = next(alike, None)
        fresh = [each for each in fresh if each is not later]
        yield _Pair(block, later, (later or block).statements[0][1])
    yield from (_Pair(None, block, block.statements[0][1]) for block in fresh)


def _of_gpu(gpu: Target, pairs: list[_Pair]) -> Iterator[Change]:
    column = OF_TARGET[gpu]
    newest_gain: dict[str, int] = {}
    for pair in pairs:
        if pair.new and pair.moves[1] & column:
            path = pair.new.unit.path
            newest_gain[path] = max(pair.new.oldest, newest_gain.get(path, 0))
    for pair in pairs:
        lost, gained = (each & column for each in pair.moves)
        if not (lost or gained):
            continue
        block, old = pair.shown, pair.old
        # Giving up code for older GPUs, in favour of code for newer ones, is what a port is for.
        is_loss = bool(lost and old and not old.is_fallback and newest_gain.get(block.unit.path, 0) <= old.oldest)
        before, after = (
            (COMPILED, NOT_COMPILED if pair.new else ABSENT) if lost else (NOT_COMPILED if old else ABSENT, COMPILED)
        )
        is_partial = block.built & column & (old.built if old else -1) & ~(lost or gained)
        unit, is_whole_file = block.unit, block.arm == TOP_LEVEL
        kernel, function = _around(unit, pair.offset)
        yield Change(
            gpu,
            unit.path,
            unit.source.line_of(pair.offset if is_whole_file else block.span.start),
            "code",
            "the code from this line" if is_whole_file else f"the code under {quote(unit.project, block.span)}",
            before,
            after,
            is_loss,
            f"with {describe_toolkits(lost or gained)}" if is_partial else "",
            kernel,
            unit.build.images is None,
            function,
            0 if is_whole_file else unit.source.line_of(unit.summary.arms[unit.chain_up_to(block.arm)[-1]].start),
        )


def _around(unit: Unit, offset: int) -> tuple[str | None, str | None]:
    """The kernel at an offset, or else the function."""
    functions = list(index_of(unit.project).functions_at(unit, offset))
    kernel = next((short_name(each) for each in functions if each.is_kernel), None)
    return kernel, None if kernel else next(map(with_class, functions), None)


def _test_changes(before: Project, after: Project, gpus: Sequence[Target], is_host_same: bool) -> Iterator[Change]:
    """Tests in C++ that are the same but for their numbers, and now send a GPU the other way."""
    old, new = _by_form(before, is_host_same), _by_form(after, is_host_same)
    for form, tests in new.items():
        earlier = old.get(form, [])
        if len(earlier) != len(tests) or sorted(each.holds for each in earlier) == sorted(each.holds for each in tests):
            continue
        for was, now in zip(earlier, tests, strict=True):
            unit = now.site.unit
            kernel, function = _around(unit, now.span.start)
            for gpu in gpus:
                results = was.result_on(gpu), now.result_on(gpu)
                if None not in results and results[0] != results[1]:
                    yield Change(
                        gpu,
                        unit.path,
                        unit.source.line_of(now.span.start),
                        "test",
                        quote(after, now.span),
                        str(results[0]).lower(),
                        str(results[1]).lower(),
                        is_loss=results[1] == now.result_on_oldest,
                        kernel=kernel,
                        is_assumed=unit.build.images is None and now.site.kind != "host",
                        function=function,
                    )


def _by_form(project: Project, without_host: bool) -> dict[tuple[str, str], list[GpuTest]]:
    forms: dict[tuple[str, str], list[GpuTest]] = {}
    if not project.checked:
        return forms
    for test in tests_at(project, project.shared(Sites).all) if without_host else gpu_tests(project):
        if test.site.kind != "directive":
            form = _NUMBER.sub("0", "".join(test.site.quoted(test.group).split())).replace("=", "")
            forms.setdefault((test.span.path, form), []).append(test)
    return forms
