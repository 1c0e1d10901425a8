"""What a symbol's text gives to each name, and how it calls each. Neither scopes nor control flow are read.

The bodies of the macros that it uses count as part of it, once each, so nothing is expanded.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from culint.parse.expansion import Macro
from culint.parse.lexical import STRING, WORD, occurrences, words_of
from culint.parse.outline import end_of_angles, end_of_braces, end_of_brackets
from culint.symbols.function import Function
from culint.symbols.regions import FileRegion
from culint.symbols.symbol import Class, Symbol

# Text that no parser reads, so it may be anything.
UNREADABLE = "@"

_STOPS = re.compile(r">>>|[(){};,]|(?<=[\w>])<(?![<=])")
_PLACE = re.compile(r"((?:\s*+(?:(?:\.|->)\s*+\w++|\[[^\]]*+\]))*+)\s*+(?:([-+*/%&|^]|<<|>>)?=(?!=)|([({])|(:)(?!:))?")
_FIELD = re.compile(r"\[[^\]]*+\]|(\w++)")
_TYPE_BEFORE = re.compile(r"(\w++)\s*+(?:<[^;{}]*>)?[\s&]*+\Z")
_RECORD_BEFORE = re.compile(r"\b(struct|union|class)\b(?:\s*+\w++\s*+\([^()]*+\))?\Z")
_NO_TYPES = frozenset(("return", "else", "case", "new", "const", "typename", "template", "do", "throw", "asm"))
_BOUND_TOGETHER = re.compile(r"\bauto[\s&]*+\[([\w\s,]*+)\]\s*+=")
_TYPEDEF = re.compile(r"typedef\b([^;{]*?)\b(\w++)\s*+((?:\[[^\]]*+\])*+)\s*+(?:;|\Z)")
_LAMBDA = re.compile(r"\]\s*+(?:<([^<>()]*+)>\s*+)?\(")
_LAMBDA_NAME = re.compile(r"(\w++)\s*+=\s*+\[[^\[\]]*+\Z")
_PARAMETER = re.compile(r"(\w++)\s*+(?:\)\s*+\(.*|\[.*|=.*)?\Z", re.DOTALL)
_CHEVRONS = re.compile(r"(?:[\s)]|\[[^\]]*+\])*+<<<")
_NAME = re.compile(r"(\w*+)\s*+")
_SPACE = re.compile(r"\s*+")
_LOOSE_SPACE = re.compile(r"(?<=\w)\s++(?=<(?![<=])|::)|(?<=::)\s++")
_STRING = re.compile(STRING)
_CONTEXT = 100  # characters before a name, in which its type is looked for


class Assignment(NamedTuple):
    """`name.fields operator= value`. A declaration gives its type as a value, called if it has arguments."""

    value: str
    fields: tuple[str, ...] = ()
    operator: str = ""
    is_type: bool = False


class Use(NamedTuple):
    """`name<explicit>(arguments)`, or `name<explicit><<<chevrons>>>`."""

    name: str
    start: int
    explicit: list[str]
    arguments: list[str] | None
    chevrons: list[str] | None


class Body(NamedTuple):
    """A macro, with parameters that no other code has."""

    parameters: tuple[str, ...] | None
    code: str


class Text:
    def __init__(self, symbol: Symbol) -> None:
        self.symbol, item = symbol, symbol.item
        self._written = symbol.region.code_for(item)
        own = self._written[item.start : item.body_start if type(symbol) is Class and symbol.has_body else item.end]
        blanks = [(end, end + 1, ";") for _, end in symbol.head.templates]
        blanks += [(symbol.offset, symbol.offset + len(symbol.name), "_")] * (
            type(symbol) is Function and symbol.name.isidentifier()
        )
        for start, end, filler in blanks:  # so that neither reads as part of an expression
            own = own[: start - item.start] + filler * (end - start) + own[end - item.start :]
        if type(symbol.region) is FileRegion:
            included = symbol.unit.project.includes.in_range(symbol.unit, item.start, item.end)
            own = ";".join([own, *(each.code for each in included)])
        self.own = own = _LOOSE_SPACE.sub("", own)
        self.macros = _macros_in(symbol, own)
        bodies = (body.code for each in self.macros.values() for body in each)
        self.code = ";".join([own, *bodies, ""])
        self._assignments: dict[str, list[Assignment]] = {}

    @cached_property
    def parameters(self) -> list[str]:
        return self._names_in(self.symbol.head.parameters)

    @cached_property
    def template_parameters(self) -> list[str]:
        templates = self.symbol.head.templates
        return self._names_in(templates[-1] if templates else None)

    def has_default(self, template_parameter: str) -> bool:
        declared = split(self._written[slice(*self.symbol.head.templates[-1])])[0]
        return "=" in declared[self.template_parameters.index(template_parameter)]

    def _names_in(self, range_: tuple[int, int] | None) -> list[str]:
        return _parameter_names(self._written[slice(*range_)]) if range_ else []

    def uses(self, name: str) -> Iterator[Use]:
        """With those of the macros' parameters that stand for it."""
        places = ((at, at + len(each)) for each in self.aliases(name) for at in occurrences(each, self.code))
        return (self.use_at(start) for start, end in places if not self.code.startswith("::", end))

    def use_at(self, start: int) -> Use:
        code, word = self.code, _NAME.match(self.code, start)
        assert word
        explicit, end = list[str](), word.end()
        if code.startswith("<", end) and (closed := _end_of_angles(code, end)):
            explicit, end = split(code[end + 1 : closed - 1])[0], _skip_space(code, closed)
        arguments, end = split(code, end + 1) if code.startswith(("(", "{"), end) else (None, end)
        launch = _CHEVRONS.match(code, end)
        return Use(word[1], start, explicit, arguments, split(code, launch.end())[0] if launch else None)

    def aliases(self, name: str) -> list[str]:
        names = [name]
        for each in names:
            names += (other for other in self._receivers.get(each, ()) if other not in names)
        return names

    @cached_property
    def _receivers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for parameter, values in self.passed.items():
            for value in dict.fromkeys(values):
                found[value.rpartition("::")[2]].append(parameter)
        return found

    @cached_property
    def passed(self) -> dict[str, list[str]]:
        """What each parameter of a macro or a lambda is given."""
        code, found = self.code, defaultdict[str, list[str]](list)

        def bind(name: str, parameters: tuple[str, ...] | list[str], has_angles: bool) -> None:
            for at in occurrences(name, code):
                if code.startswith("(", opener := _skip_space(code, at + len(name))):
                    given = split(code, opener + 1, has_angles)[0]
                    rest = [UNREADABLE] * len(parameters) if given and "__VA_ARGS__" in given[-1] else []
                    for parameter, value in zip(parameters, [*given, *rest], strict=False):
                        found[parameter].append(value)

        for name, bodies in self.macros.items():
            for parameters in dict.fromkeys(filter(None, (each.parameters for each in bodies))):
                bind(name, parameters, has_angles=False)
        for head in _LAMBDA.finditer(code):
            declared = split(code, head.end())[0]
            if named := _LAMBDA_NAME.search(code, max(0, head.start() - _CONTEXT), head.start()):
                bind(named[1], _parameter_names(",".join(declared)), has_angles=True)
            generic = [each for each in declared if "auto" in each and not named]
            for parameter in _parameter_names(",".join([*generic, *filter(None, [head[1]])])):
                found[parameter].append(UNREADABLE)
        return found

    def assignments(self, name: str) -> list[Assignment]:
        """In the order in which they are written. A macro may declare a name that it is given."""
        if name not in self._assignments:
            found = [Assignment(each) for each in dict.fromkeys(self.passed.get(name, ()))]
            for alias in self.aliases(name):
                found += self._declared_otherwise.get(alias, ())
                found += filter(None, (self._assignment(at, at + len(alias)) for at in occurrences(alias, self.code)))
            self._assignments[name] = found
        return self._assignments[name]

    @cached_property
    def _declared_otherwise(self) -> dict[str, list[Assignment]]:
        found = defaultdict(list)
        for alias in _TYPEDEF.finditer(self.code):
            found[alias[2]].append(Assignment(alias[1] + alias[3]))
        for binding in _BOUND_TOGETHER.finditer(self.code):
            for position, name in enumerate(WORD.findall(binding[1])):
                found[name].append(Assignment(f"({_first(self.code, binding.end())}).item{position}"))
        return found

    def _assignment(self, start: int, end: int) -> Assignment | None:
        code = self.code
        before = code[max(0, start - _CONTEXT) : start].rstrip()
        if before.endswith((".", "->", "::")) and not before.endswith("this->"):
            return None
        place = _PLACE.match(code, end)
        assert place
        if place[0].endswith("="):
            fields = tuple(filter(None, _FIELD.findall(place[1])))
            return Assignment(_first(code, place.end()), fields, place[2] or "")
        if before.endswith(("(&", "( &")):  # a query may fill it in
            return Assignment(_first(code, code.find(",", end) + 1)) if "Attribute" in before[-40:] else None
        is_initialiser = place[3] and before.endswith((":", ",")) and start < self._body_start
        declared = _TYPE_BEFORE.search(before) if before[-1:].isalnum() or before.endswith(("_", ">", "&")) else None
        type_ = declared[1] if declared and declared[1] not in _NO_TYPES and not before.endswith("&&") else ""
        if place[3] == "{" and (record := _RECORD_BEFORE.search(before)):
            return Assignment(f"{record[1]} {code[place.end() - 1 : end_of_braces(code, place.end() - 1)]}")
        if place[3] and (type_ or is_initialiser) and "." not in place[1]:
            given = ",".join(split(code, place.end())[0])
            return Assignment(f"{type_}{{{given}}}")
        if place[4] and type_:
            return Assignment(_first(code, place.end()))
        is_declared = declared and type_ and code.startswith((";", ",", ")"), place.end())
        return Assignment(declared[0].strip(" &"), is_type=True) if declared and is_declared else None

    @property
    def _body_start(self) -> int:
        return self.symbol.item.body_start - self.symbol.item.start

    def returned(self) -> list[str]:
        return list(dict.fromkeys(_first(self.code, at + len("return")) for at in occurrences("return", self.code)))


def split(code: str, start: int = 0, has_angles: bool = True) -> tuple[list[str], int]:
    """The items of a list, and the offset after what closes it."""
    items, position = list[str](), start
    while stop := _STOPS.search(code, position):
        position = stop.end()
        if stop[0] in "({":
            position = (end_of_brackets if stop[0] == "(" else end_of_braces)(code, stop.start())
        elif stop[0] == "<":
            position = (has_angles and _end_of_angles(code, stop.start())) or position
        else:
            items.append(code[start : stop.start()].strip())
            start = position
            if stop[0] != ",":
                return items if items != [""] else [], position
    return list(filter(None, [*items, code[start:].strip()])), len(code)


def _first(code: str, start: int) -> str:
    return next(iter(split(code, start)[0]), "")


def _end_of_angles(code: str, opener: int) -> int:
    """0 if it is a comparison or a launch."""
    end = code.find(";", opener) % (len(code) + 1)
    closed = 0 if code.startswith("<<", opener) else end_of_angles(code, opener, end)
    return closed if closed <= end and code.count("(", opener, closed) == code.count(")", opener, closed) else 0


def _skip_space(code: str, position: int) -> int:
    return _SPACE.match(code, position).end()  # type: ignore[union-attr]


def _parameter_names(declarations: str) -> list[str]:
    return [named[1] if (named := _PARAMETER.search(each)) else "" for each in split(declarations)[0]]


def _macros_in(symbol: Symbol, code: str) -> dict[str, list[Body]]:
    unit, item, found = symbol.unit, symbol.item, dict[str, list[Body]]()
    macros = unit.project.presence.macros
    pending = sorted(words_of(code) & macros.names) if type(symbol.region) is FileRegion else []
    inside = [each for each in unit.summary.defines if item.start < each.start < item.end] if pending else []
    for name in pending:
        if name not in found:
            states = [
                macros.lookup(unit, name, item.start),
                *(macros.defined_by(unit, each) for each in inside if each.name == name),
            ]
            meanings = [each for state in states for each in state if isinstance(each, Macro)]
            found[name] = list(dict.fromkeys(map(_body_of, meanings)))
            pending += sorted(word for each in meanings for word in each.spellings & macros.names)
    return {name: bodies for name, bodies in found.items() if bodies}


@lru_cache(maxsize=4096)
def _body_of(macro: Macro) -> Body:
    define = macro.define
    renamed = {each: f"{each}_of_{define.name}" for each in macro.parameters}
    code = WORD.sub(lambda word: renamed.get(word[0], word[0]), _STRING.sub('""', define.body or ""))
    return Body(None if define.parameters is None else tuple(renamed.values()), code)
