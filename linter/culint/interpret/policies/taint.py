"""What a function may do with what it learns about the GPU, by its text alone. The interpreter has the last word."""

import re
from collections.abc import Set
from typing import NamedTuple

from culint.cuda import idioms
from culint.parse.lexical import words_of
from culint.parse.outline import end_of_braces
from culint.preprocess.dependence import through_macros
from culint.symbols.function import Function
from culint.symbols.references import Reference

_STATEMENT = re.compile(r"[^;{}]*+[;{}]")
_TESTS = frozenset(("if", "switch", "while", "for", "else"))
_WRITTEN = re.compile(
    r"(\w++)\s*+(?:\[[^\]]*+\]\s*+)*+(?:[-+|&*]?=(?!=)|\.\s*+(?:store|\w*(?:place|push|insert)\w*+)\s*+\()"
    r"|(?<!&)&\s*+(?:\w++\s*+(?:\[[^\]]*+\])?(?:\.|->)\s*+)*+(\w++)(?=\s*+[,)\[])"
    r"|\[([\w\s,]++)\]\s*+="
)
_INITIALISED = re.compile(r"[:,]\s*+(\w++)\s*+[({]")
_DECLARED = re.compile(r"[\w>*&](?<!else)(?<!return)(?<!&&)\s++[*&]?(\w++)\s*+(?:\[[^\]]*+\]\s*+)*+[=;{(,]")
_OUTPUT = re.compile(r"[*&]\s*+(?:__restrict\w*+\s++)?(\w++)")
_ASSIGNED = re.compile(r"\w++\s*+=(?!=)\s*+(?!(?:-?\d++|true|false|nullptr)\s*+;)")
_ADDRESSED = re.compile(r"[(,]\s*+&\s*+(\w++)|\A\s*+(\w++)\s*+=(?!=)")
_FLAG = re.compile(r"\s*+[\w.>\[\]-]++\s*+=\s*+[\w:]++\s*+;")


class Taint(NamedTuple):
    # The fields, globals and parameters that it may give a value which depends on the GPU.
    written: set[str]
    hands_back: bool  # whether its result may, or what it leaves in an argument
    informed: Set[str] = frozenset()  # the words of the statements that name an answer, or a local that holds one
    direct: Set[str] = frozenset()  # the answers and those locals


def taint_of(function: Function, sources: Set[str]) -> Taint:
    code, item = function.region.code_for(function.item), function.item
    head, body = code[function.head.rest : item.body_start], code[item.body_start : item.body_end]
    body += "".join(each.code for each in function.region.included_in(item))
    initialised = _INITIALISED.findall(head)
    own = set(_DECLARED.findall(body)).difference(initialised)
    tainted = {
        word
        for word in words_of(head + body)
        if word in sources or _is_feature(word) or _expands_to(function, word, sources)
    }
    written = set(initialised) if not tainted.isdisjoint(words_of(head)) else set()
    informed, direct = set(words_of(head) if written else ()), set(tainted)
    controlled_until, has_left, returns = 0, False, False
    for statement in _STATEMENT.finditer(body):
        text, words = statement[0], words_of(statement[0])
        is_controlled = statement.start() < controlled_until or (controlled_until and "else" in words)
        is_tainted = is_controlled or not tainted.isdisjoint(words)
        if not direct.isdisjoint(words):
            informed |= words
            direct.update(_DECLARED.findall(text), *_ADDRESSED.findall(text))
        if is_tainted and not _TESTS.isdisjoint(words):
            end = end_of_braces(body, statement.end() - 1) if text.endswith("{") else statement.end()
            controlled_until, has_left = (
                max(controlled_until, end),
                has_left or "return" in body[statement.start() : end],
            )
        if is_tainted or (has_left and _FLAG.match(text)):
            returns |= "return" in words
            for match in _WRITTEN.finditer(text):
                names = words_of(match[match.lastindex or 0])
                is_member = text[: match.start(match.lastindex or 0)].rstrip().endswith((".", "->"))
                tainted |= names | (words_of(text[: match.start()]) & own if is_member else set())
                written |= (names) if is_member else names - own
    outputs = _OUTPUT.findall(code[slice(*function.head.parameters)]) if function.head.parameters else ()
    hands_back = (returns and not function.returns_nothing) or not written.isdisjoint(outputs)
    return Taint(written, hands_back, informed, direct)


def is_assigned(reference: Reference) -> bool:
    """Whether a field is given something other than a literal there."""
    region, at = reference.user.region, reference.position
    if at is None or not reference.before.endswith((".", "->")):
        return False
    region.note_read(at, region.declarations.find(";", at) + 1)
    return bool(_ASSIGNED.match(region.declarations, at))


def _is_feature(word: str) -> bool:
    return word.startswith(idioms.ATTRIBUTE_PREFIXES) and bool(idioms.TELLS_GPUS_APART.search(word))


def _expands_to(function: Function, word: str, sources: Set[str]) -> bool:
    is_macro = word in function.unit.project.presence.macros.names
    return is_macro and not sources.isdisjoint(through_macros(function.unit, function.span.start, word))
