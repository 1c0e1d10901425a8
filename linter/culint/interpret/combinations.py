"""Which numbers some variables hold together, as a tile's width and height do where a launcher branches on both.

Their rows are kept as one more variable, under the tuple of their locals, so that paths are joined as for any other.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import product

from culint.cuda.configs import union
from culint.cuda.truth import ALWAYS, Layered, disputed
from culint.interpret.frame import Frame
from culint.interpret.objects import resolved
from culint.interpret.state import State, doubted
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, Value, collected, extent, narrowed

MAX_RELATED = 4
_FEW_NUMBERS = 8


def relate(frame: Frame) -> None:
    """Take the variables that the branches to followed code compare with several numbers."""
    if not frame.policy.follows_tiles or frame.symbol is None or frame.symbol.is_short:
        return
    tested = Counter(local for node in frame.code.branches if frame.leads(node) for local in _compared(node.condition))
    related = dict(tested.most_common(MAX_RELATED))
    frame.related = tuple(related) if len(related) > 1 and max(related.values()) > 1 else ()
    if frame.related:
        frame.state.variables[frame.related] = ANY_VALUE


def _compared(condition: s.Node) -> Iterable[s.Local]:
    if type(condition) is not s.Binary:
        return ()
    left, right = condition.left, condition.right
    if condition.operator in ("&&", "||"):
        return *_compared(left), *_compared(right)
    is_test = condition.operator == "==" and type(right) is s.Number
    local = left.local if is_test and type(left) is s.Name else None
    return [local] if local and "parameter" not in local.declarations[0].qualifiers else ()


def assign(frame: Frame, ways: Iterable[tuple[Mapping[s.Local, Value], Layered]]) -> None:
    """Each way gives some variables their values at once."""
    ways = [({local: value for local, value in way.items() if local in frame.related}, where) for way, where in ways]
    written = {frame.related.index(local) for way, _ in ways for local in way}
    if not written or not frame.state.path:
        return
    rest = collected(
        (tuple(None if at in written else number for at, number in enumerate(row)), where & frame.state.path)
        for row, where in _rows(frame, frame.state)
    )
    # Two choices that are made apart may hang on the same data, so that not all of their pairs occur.
    open_before, rows = disputed(rest.values()), list[tuple[Hashable, Layered]]()
    for way, within in ways:
        choices = [_numbers(value) for value in way.values()]
        doubt = open_before | disputed(disputed(each.values()) for each in choices)
        for (row, where), *chosen in product(rest.items(), *(each.items() for each in choices)):
            assert isinstance(row, tuple)
            new = dict(zip(frame.related, row, strict=True)) | dict(zip(way, (key for key, _ in chosen), strict=True))
            for _, its in chosen:
                where &= its
            rows.append((tuple(new.values()), doubted(where & within, doubt)))
    frame.state.variables[frame.related] = collected(rows)


def narrow(frame: Frame, state: State, subject: s.Node, symbol: str, bound: Value) -> bool:
    """Keep the rows in which `subject SYMBOL bound` holds. False if they do not tell."""
    number = next(iter(bound)) if len(bound) == 1 else None
    local = frame.environment.slot(subject.local) if type(subject) is s.Name and subject.local else None
    if local is None or local not in frame.related or not isinstance(number, int):
        return False
    at, rows = frame.related.index(local), _rows(frame, state)
    if any(row[at] is None and where & state.path for row, where in rows):
        return False
    left: Value = {row: where for row, where in rows if narrowed(row[at], symbol, number) is not None}
    state.variables[frame.related] = left
    state.path &= extent(left)
    return True


def _rows(frame: Frame, state: State) -> list[tuple[tuple[int | None, ...], Layered]]:
    """With one that says nothing, wherever there are too many."""
    value = resolved(state.variables.get(frame.related, ANY_VALUE))
    rows = [(key, where) for key, where in value.items() if isinstance(key, tuple)]
    lost = union(where for key, where in value.items() if not isinstance(key, tuple))
    return [*rows, *[((None,) * len(frame.related), lost)] * bool(lost)]


def _numbers(value: Value) -> Value:
    is_few = len(value) <= _FEW_NUMBERS and all(isinstance(key, int) for key in value)
    return value if is_few else {None: ALWAYS}
