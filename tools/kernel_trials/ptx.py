"""What each kernel of a PTX file can do: store something that outlives it, trap, or neither."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEAD = re.compile(r"^[.\w ]*\.(entry|func)\s+(?:\.attribute\([^)]*\)+\s*)?(?:\([^)]*\)\s*)?([\w$]+)[^;{]*\{", re.M)
_BRACE = re.compile("[{}]")
_FILE = re.compile(r'\.file\s+(\d+)\s+"([^"]*)"')
_STEP = re.compile(
    r"\.loc\s(?P<place>[^\n]*)|(?P<label>[\w$]+):(?!:)|(?P<predicate>@!?[\w%]+\s+)?(?P<instruction>[.a-z][^;]*);"
)
_LINE = re.compile(r"(?:^|inlined_at )(\d+) (\d+)")
_STORE = re.compile(
    r"(?:st|atom|red)\b(?!\S*\.(?:shared|local|param))|sust|sured|multimem\.(?:st|red)|wmma\.store(?!\S*\.shared)"
    r"|cp(?:\.reduce)?\.async\.bulk\S*?\.global\.shared|tensormap\S*\.global"
)
_CALLEE = re.compile(r"call\S*\s+(?:\([^)]*\)\s*,\s*)?([\w$%]+)")
_HARMLESS_CALLS = ("vprintf",)


class Effects(NamedTuple):
    """`stores` if some path gets to a store without a trap. A trap is known by the source lines that lead to it."""

    stores: bool
    traps: frozenset[str]
    returns: bool


class _Instruction(NamedTuple):
    text: str
    is_predicated: bool
    place: str


class Module:
    def __init__(self, text: str) -> None:
        self._files = {number: path.rpartition("/")[2] for number, path in _FILE.findall(text)}
        text = re.sub(r"//[^\n]*", "", text)
        heads = [*_HEAD.finditer(text)]
        self.kernels = [each[2] for each in heads if each[1] == "entry"]
        self._bodies = {each[2]: _body(text, each.end()) for each in heads}
        self._effects: dict[str, Effects] = {}

    def effects(self, name: str) -> Effects:
        """A function that is not in the file is taken to store."""
        if name not in self._bodies:
            return Effects(name not in _HARMLESS_CALLS, frozenset(), True)
        if name not in self._effects:
            self._effects[name] = Effects(False, frozenset(), True)  # what recursion sees
            body = self._bodies[name]
            self._effects[name] = self._walk(body)._replace(traps=self._walk(body, past_traps=True).traps)
        return self._effects[name]

    def _walk(self, body: str, past_traps: bool = False) -> Effects:
        """A guard's trap must not hide one behind it that every target has."""
        labels: dict[str, int] = {}
        code = [*self._instructions(body, labels), _Instruction("ret", False, "")]
        stores, traps, returns, seen, pending = False, set[str](), False, set[int](), [0]
        while pending:
            if (at := pending.pop()) in seen:
                continue
            seen.add(at)
            text, is_predicated, place = code[at]
            name, call = re.split(r"[.\s]", text)[0], _CALLEE.match(text)
            goes_on = name not in ("ret", "exit", "bra")
            returns |= name == "ret"
            stores |= bool(_STORE.match(text))
            if name in ("trap", "brkpt") or (call and call[1] == "__assertfail"):
                traps.add(place)
                goes_on = past_traps
            elif call:
                inner = self.effects(call[1])
                stores, traps, goes_on = stores or inner.stores, traps | inner.traps, inner.returns or past_traps
            elif name in ("bra", "brx"):
                target = text.split()[-1]
                pending += [labels[target]] if name == "bra" and target in labels else labels.values()
            # Labels of inline assembly are local to their braces, so a jump to one may not mean the last of its name.
            if goes_on or is_predicated or (name == "bra" and "$" not in text):
                pending.append(at + 1)
        return Effects(stores, frozenset(traps), returns)

    def _instructions(self, body: str, labels: dict[str, int]) -> Iterator[_Instruction]:
        count, place = 0, ""
        for step in _STEP.finditer(body):
            if step["place"]:
                place = " ".join(f"{self._files.get(file)}:{line}" for file, line in _LINE.findall(step["place"]))
            elif step["label"]:
                labels[step["label"]] = count
            else:
                count += 1
                yield _Instruction(step["instruction"], bool(step["predicate"]), place)


def _body(text: str, start: int) -> str:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[start : brace.start()]
    raise ValueError("a function of the PTX does not end")


def verdicts(effects: dict[str, Effects | None]) -> dict[str, str]:
    """For one kernel, by target. A trap beside stores counts only if a target that stores is without it."""
    storing = [each.traps for each in effects.values() if each and each.stores]

    def verdict(own: Effects | None) -> str:
        if own is None:
            return "absent"
        if not own.stores:
            return "traps" if own.traps else "empty"
        return "may trap" if any(other < own.traps for other in storing) else "works"

    return {target: verdict(own) for target, own in effects.items()}
