"""Which names a Python function may set by what it learns of the GPU. Told from its lines, so it may give too many."""

import re
from collections.abc import Callable, Iterator

_ASSIGNED = re.compile(r"\b(\w++)(?:\[[^=\n]*\])?(?::[^=\n,]++)?[ \t]*+[-+*/|&:]?=(?!=)")
_UNPACKED = re.compile(r"[ \t]*+(?:for +([\w, ()]+?) +in\b|\(?((?:[\w.*]++ *, *)++[\w.*]*+)\)? *=(?!=))")
_OPENS_A_BLOCK = re.compile(r"(if|elif|else|while|for|match|case|try|except|def|async|class)\b")
_A_CONSTANT = re.compile(r"""= *(?:True|False|None|-?\d|["']|\w+\.[A-Z_]+\b)""")
_A_CHOICE = re.compile(r"""= *(?:[-\w.]++\s*$|["']|[\w.]*\b[A-Z]\w*\()""")
_MAKES_AN_OBJECT = re.compile(r"\b(?:_*[A-Z]\w*|cls|replace|dict|__init__)\(")
_GLOBAL = re.compile(r"global +([\w, ]+)")
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""")
_WORD = re.compile(r"\w+")


def assigned_in(code: str) -> list[str]:
    """Variables, fields and keyword arguments."""
    unpacked = (_UNPACKED.match(line) for line in code.split("\n") if "," in line or "for " in line)
    return _ASSIGNED.findall(code) + [name for each in unpacked if each for name in _WORD.findall(each[1] or each[2])]


def answers_in(code: str, may_ask: Callable[[str], bool]) -> frozenset[str]:
    """The fields and globals, and what is handed on by name. The function's own name if it may return an answer.

    The code must be `without_prose`.
    """
    found, variables = set[str](), set[str]()
    own_name, chosen_at, has_returned = "", None, False
    shared = {name for each in _GLOBAL.findall(code) for name in _WORD.findall(each)}

    def is_told(text: str) -> bool:
        return bool(variables and not variables.isdisjoint(_WORD.findall(text))) or may_ask(text)

    own_indent = -1
    for indent, statement in _statements(code):
        keyword = opened[1] if (opened := _OPENS_A_BLOCK.match(statement)) else ""
        if chosen_at is not None and indent <= chosen_at and keyword not in ("elif", "else", "except"):
            chosen_at = None
        is_chosen = chosen_at is not None
        if keyword in ("def", "async", "class"):
            if own_indent < 0 and keyword != "class":
                own_name, own_indent = _WORD.findall(statement.partition("(")[0])[-1], indent
            continue
        own_indent = -1 if indent <= own_indent else own_indent
        if statement.startswith("return"):
            found.update([own_name] if is_chosen or has_returned or is_told(statement) else ())
            has_returned |= is_chosen
        if keyword and not is_chosen:
            chosen_at = indent if is_told(statement) or (keyword == "try" and may_ask(code)) else None
        if "=" not in statement and keyword != "for" and not _MAKES_AN_OBJECT.search(statement):
            continue
        first = statement if statement.startswith("(") else statement.partition("(")[0]
        is_informed = is_told(statement)
        if is_informed or (is_chosen and _A_CHOICE.search(statement)) or (has_returned and _A_CONSTANT.search(first)):
            targets = [each for each in assigned_in(first) if each != "self"]
            variables.update(targets)
            found.update(each for each in targets if own_indent < 0 or each in shared or f".{each}" in first)
        makes = bool(_MAKES_AN_OBJECT.search(f"{first}("))
        for argument in _parts(statement[len(first) :]) if is_informed or (is_chosen and makes) else ():
            if is_told(argument) or (is_chosen and makes and _A_CONSTANT.search(argument)):
                found.update(_ASSIGNED.findall(argument) or variables.intersection(_WORD.findall(argument) * makes))
    return frozenset(found)


def _statements(code: str) -> Iterator[tuple[int, str]]:
    """Each with its indentation."""
    depth, lines = 0, list[str]()
    for line in code.split("\n"):
        if line.isspace() or not line:
            continue
        lines.append(line)
        depth += _opened(line)
        if depth <= 0 and not line.rstrip().endswith("\\"):
            statement = "\n".join(lines)
            yield len(statement) - len(stripped := statement.lstrip()), stripped
            depth, lines = 0, []
    if lines:
        yield 0, "\n".join(lines)


def _parts(arguments: str) -> Iterator[str]:
    """Each argument of a call, from its opening bracket on."""
    depth, part = -1, ""
    for piece in _STRING.sub('""', arguments).split(","):
        depth, part = depth + _opened(piece), f"{part},{piece}"
        if depth <= 0:
            yield part
            part = ""
    yield part


def _opened(text: str) -> int:
    if '"' in text or "'" in text:
        text = _STRING.sub("", text)
    count = text.count
    return count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
