"""The conditions of `if` and `while`, evaluated to the worlds in which they hold."""

import operator
import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from culint.buildfiles.cmake import patterns
from culint.buildfiles.cmake.paths import as_path
from culint.buildfiles.cmake.syntax import Statement, Word
from culint.buildfiles.cmake.values import Origins, Value, from_text, origins_of, to_text
from culint.buildfiles.cmake.worlds import ALWAYS, NEVER, Guard
from culint.buildfiles.unknowns import MARK, hides_archs, label_of

if TYPE_CHECKING:
    from culint.buildfiles.cmake.interpreter import Interpreter


class Operation(NamedTuple):
    operator: str
    operands: "tuple[Condition, ...]"


Condition: TypeAlias = Word | Operation

ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "EQUAL": operator.eq,
    "GREATER_EQUAL": operator.ge,
    "GREATER": operator.gt,
}
_UNARY = frozenset(("DEFINED", "TARGET", "COMMAND", "POLICY", "TEST", "EXISTS", "IS_DIRECTORY", "IS_ABSOLUTE"))
_UNARY |= {"IS_SYMLINK", "IS_READABLE", "IS_WRITABLE", "IS_EXECUTABLE"}
_BINARY = frozenset(kind + name for name in ORDERINGS for kind in ("", "STR", "VERSION_"))
_BINARY |= {"MATCHES", "IN_LIST", "PATH_EQUAL", "IS_NEWER_THAN"}
_KEYWORDS = _UNARY | _BINARY | {"NOT", "AND", "OR", "(", ")"}
_FALSE = frozenset(("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"))
_TRUE = frozenset(("1", "ON", "YES", "TRUE", "Y"))
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MOST_QUESTIONS = 4
_NOTHING = Word(((),), True, "", 0, 0)


def parse(words: Sequence[Word]) -> Condition | None:
    """None if it is malformed as written. AND and OR have the same precedence, as in CMake."""
    stack: list[list[Condition]] = [[]]
    for word in words:
        if _keyword(word) == "(":
            stack.append([])
        elif _keyword(word) == ")" and len(stack) > 1:
            if (inner := _reduce(stack.pop())) is None:
                return None
            stack[-1].append(Operation("()", (inner,)))
        else:
            stack[-1].append(word)
    return _reduce(stack[0]) if len(stack) == 1 else None


def _keyword(token: Condition) -> str | None:
    return token.literal if isinstance(token, Word) and not token.quoted else None


def _reduce(tokens: list[Condition]) -> Condition | None:
    for names, infix in ((_UNARY, False), (_BINARY, True), ({"NOT"}, False), ({"AND", "OR"}, True)):
        index = int(infix)
        while index < len(tokens) - 1:
            if (name := _keyword(tokens[index])) in names and name:
                operands = (tokens[index - 1], tokens[index + 1]) if infix else (tokens[index + 1],)
                tokens[index - infix : index + 2] = [Operation(name, operands)]
            else:
                index += 1
    return tokens[0] if len(tokens) == 1 else None if tokens else _NOTHING


def is_false(text: str) -> bool:
    return text.upper() in _FALSE or text.endswith("-NOTFOUND")


@lru_cache(maxsize=1024)
def version_parts(text: str) -> tuple[int, ...]:
    match = re.match(r"[\d.]*", text, re.ASCII)
    parts = [int(part[:18] or 0) for part in (match[0] if match else "").split(".")]
    while parts and not parts[-1]:
        parts.pop()
    return tuple(parts)


def compare(name: str, left: str, right: str) -> bool:
    if name.startswith("VERSION_"):
        return ORDERINGS[name[8:]](version_parts(left), version_parts(right))
    if name.startswith("STR"):
        return ORDERINGS[name[3:]](left, right)
    if name not in ORDERINGS:
        return left == right
    a, b = _NUMBER.match(left), _NUMBER.match(right)
    return bool(a and b and ORDERINGS[name](float(a[0]), float(b[0])))


class _ReshapedError(Exception):
    """An unquoted reference is not exactly one operand, so the condition must be parsed after expansion."""


class Conditions:
    def __init__(self, run: "Interpreter") -> None:
        self._run = run
        self._parsed: dict[Statement, Condition | None] = {}
        # How often an answer was left open.
        self.open_answers = 0
        self._many_forms = False

    def holds(self, statement: Statement, guard: Guard) -> Guard:
        self._many_forms = False
        if statement not in self._parsed:
            self._parsed[statement] = parse(statement.words)
        try:
            if (condition := self._parsed[statement]) is not None:
                return self._evaluate(condition, guard)
        except _ReshapedError:
            pass
        result = NEVER
        for part, words in self._expansions(statement.words, guard):
            condition = parse(words)
            holds = self._evaluate(condition, part) if condition else self._open(statement.source, part, opaque=True)
            result = self._run.either(result, holds)
        return result

    def _expansions(self, words: Sequence[Word], guard: Guard) -> list[tuple[Guard, list[Word]]]:
        run = self._run
        results: list[tuple[Guard, list[Word]]] = [(guard, [])]
        for word in words:
            run.spend(len(results))
            results = [
                (part, before + ([word] if word.quoted else [_bare(item[0], item[2]) for item in value if item[0]]))
                for outer, before in results
                for part, value in run.variants(() if word.quoted else run.interpolate(word.parts, outer), outer)
            ]
        return results

    def _evaluate(self, condition: Condition, guard: Guard) -> Guard:
        run = self._run
        if not guard:
            return NEVER
        result = NEVER
        if isinstance(condition, Word):
            for part, text, _ in self._spellings(condition, guard):
                result = run.either(result, self._truth(text, condition.quoted, part))
            return result
        name, operands = condition
        if name in ("()", "NOT", "AND", "OR"):
            first = self._evaluate(operands[0], guard)
            if name == "AND":
                return self._evaluate(operands[1], first)
            if name == "OR":
                return run.either(first, self._evaluate(operands[1], run.without(guard, first)))
            return first if name == "()" else run.without(guard, first)
        if name in _UNARY:
            for part, text, _ in self._spellings(operands[0], guard):
                result = run.either(result, self._unary(name, text, part))
            return result
        read_right = self._spellings if name in ("MATCHES", "IN_LIST") else self._operands
        for outer, right, _ in read_right(operands[1], guard):
            for part, left, origins in self._operands(operands[0], outer):
                if holds := self._binary(name, left, right, origins, part):
                    result = run.either(result, holds)
        return result

    def _spellings(self, word: Condition, guard: Guard) -> list[tuple[Guard, str, Origins]]:
        if not isinstance(word, Word):
            holds = self._evaluate(word, guard)
            return [(part, text, ()) for part, text in ((holds, "1"), (self._run.without(guard, holds), "0")) if part]
        if word.literal is not None:
            return [(guard, word.literal, origins_of(word.parts[0]))]  # type: ignore[arg-type]
        texts = self._texts(self._run.interpolate(word.parts, guard), guard)
        if not word.quoted and any(not text or ";" in text or text in _KEYWORDS for _, text, _ in texts):
            raise _ReshapedError
        return texts

    def _texts(self, value: Value, guard: Guard) -> list[tuple[Guard, str, Origins]]:
        if len(value) == 1 and value[0][1] == ALWAYS:
            return [(guard, value[0][0], value[0][2])]
        forms = self._run.variants(value, guard)
        self._many_forms |= len(forms) > _MOST_QUESTIONS
        return [(part, to_text(items), origins_of(items)) for part, items in forms]

    def _operands(self, word: Condition, guard: Guard) -> list[tuple[Guard, str, Origins]]:
        """An unquoted operand that names a variable stands for its value."""
        run = self._run
        spellings = self._spellings(word, guard)
        if not isinstance(word, Word) or word.quoted:
            return spellings
        results = []
        for part, text, origins in spellings:
            value, defined = run.lookup(text) if _may_name_variable(text, word, run) else ((), NEVER)
            inside = part if _is_unknown(value) else run.both(defined, part)
            results += self._texts(value, inside) if inside else []
            if inside != part:
                results.append((run.without(part, inside), text, origins))
        return results

    def _truth(self, text: str, quoted: bool, guard: Guard) -> Guard:
        run = self._run
        if MARK in text:
            return self._open(text, guard, opaque=False)
        if text.upper() in _TRUE:
            return guard
        if is_false(text):
            return NEVER
        if _NUMBER.fullmatch(text):
            return guard if float(text) else NEVER
        if quoted:
            return NEVER
        # A list of several items is true, so the worlds are found without taking the list apart.
        true = seen = NEVER
        for item, exists, _ in run.get(text, guard):
            exists = run.both(exists, guard)
            alone = self._open(item, exists, opaque=False) if MARK in item else NEVER if is_false(item) else exists
            true, seen = run.either(true, run.either(alone, run.both(seen, exists))), run.either(seen, exists)
            if true == guard:
                break
        return true

    def _unary(self, name: str, text: str, guard: Guard) -> Guard:
        run = self._run
        if name == "POLICY":
            return guard
        if MARK not in text:
            if name == "DEFINED":
                namespace, brace, inner = text.partition("{")
                return run.both(guard, (run.lookup_in(namespace, inner[:-1]) if brace else run.lookup(text))[1])
            if name == "TARGET" and (text in run.project.targets or "::" not in text):
                return run.both(guard, run.project.targets[text].guard) if text in run.project.targets else NEVER
            if name == "COMMAND" and run.knows(text.lower()):
                return guard
            if name == "IS_ABSOLUTE":
                return guard if text.startswith(("/", "~")) or os.path.isabs(text) else NEVER
            if name in ("EXISTS", "IS_DIRECTORY") and run.tree.exists(path := as_path(text)):
                return NEVER if name == "IS_DIRECTORY" and path in run.tree.paths else guard
        return self._open(f"{name} {text}", guard, opaque=False)

    def _binary(self, name: str, left: str, right: str, origins: Origins, guard: Guard) -> Guard:
        run = self._run
        if name == "IN_LIST":
            found = NEVER
            for item, exists, _ in run.lookup(right)[0]:
                if item == left:
                    found = run.either(found, run.both(exists, guard))
                elif MARK in item or MARK in left:
                    found = run.either(found, self._open(f"{left} in {item}", run.both(exists, guard), opaque=True))
            return found
        if name == "MATCHES":
            regex = None if MARK in left or MARK in right else patterns.compiled(right, left)
            if regex:
                match = regex.search(left)
                run.set_matches(match, origins, guard)
                return guard if match else NEVER
            for group in range(right.count("(") + 1)[:10]:
                run.set_unknown(f"CMAKE_MATCH_{group}", guard, left)
        elif MARK not in left and MARK not in right:
            return guard if compare(name, left, right) else NEVER
        elif name == "STREQUAL" and "" in (left, right) and _is_list_not_given(left + right):
            return guard
        elif left == right:
            return guard if compare(name, "0", "0") else NEVER
        if name.removeprefix("VERSION_") in ORDERINGS and hides_archs(left + right):
            run.project.guessing = run.either(run.project.guessing, run.absolute(guard))
        chosen = name in ("STREQUAL", "MATCHES") or label_of(left + right).startswith("CMAKE_")
        return self._open(f"{left} {name} {right}", guard, opaque=not chosen)

    def _open(self, question: str, guard: Guard, *, opaque: bool) -> Guard:
        """Values that a command computed (their labels hold `~`) may depend on the toolkit, like version numbers."""
        if _is_list_not_given(question):
            return NEVER
        self.open_answers += 1
        # A question for each toolkit would multiply the worlds, so they share one.
        is_computed = "~" in label_of(question) and not self._run.only_defaults
        key = self._run.statements_run if self._many_forms else question
        return self._run.both(guard, self._run.question(key, opaque=opaque or is_computed))


def _bare(text: str, origins: Origins) -> Word:
    return Word((from_text(text, origins),), False, text, 0, 0)


def _is_list_not_given(text: str) -> bool:
    """The user's own list of architectures is taken as empty, so that the project's default applies."""
    return text.startswith(MARK) and text[1:].isidentifier() and hides_archs(text)


def _is_unknown(value: Value) -> bool:
    return len(value) == 1 and value[0][1] == ALWAYS and value[0][0].startswith(MARK)


def _may_name_variable(text: str, word: Word, run: "Interpreter") -> bool:
    """In `x STREQUAL cuda`, a word that nothing has set is text, unless it is spelled like a setting."""
    if text in run.scope.variables or text in run.cache.variables:
        return True
    return word.literal is not None and word.end > 0 and "_" in text and text[0].isupper()
