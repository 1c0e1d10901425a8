"""Who mentions a function, found by name: the call graph in reverse, before anything is parsed."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.truth import possibly
from culint.parse.lexical import occurrences
from culint.parse.outline import Record
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# Methods by which a functor is entered. Their users name the class instead.
ENTRY_METHODS = ("operator()", "invoke", "run", "Run", "call", "launch", "apply")

_DECLARED_NAME = re.compile(
    r"\busing\s+(\w+)\s*=|\b(\w++)\s*+(?:\[[^\]]*\]\s*)*=(?!=)|\btypedef\b.*?(\w+)\s*$", re.DOTALL
)
_TEMPLATE_HEAD = re.compile(r"\s*template\s*<.*?>\s*(?=using|static|constexpr|inline)", re.DOTALL)
_PASTED = re.compile(r"\b(\w++)\s*+(?=##)|##\s*+(\w++)")
_MOST_NAMES_ON_THE_WAY = 60
_USER = attrgetter("user")
_MANY_HOLDERS = 16
_MOST_MENTIONS = 150


class Mention(NamedTuple):
    unit: Unit
    offset: int
    user: Definition | None  # None outside any function, as in an explicit instantiation


class Found(NamedTuple):
    mentions: list[Mention]
    names: set[str]  # the word, and the macros, aliases and classes through which it is used


class Mentions:
    """It looks only `within` a set of files, and `through_types` decides whether aliases and classes carry a name."""

    def __init__(self, project: "Project", within: int = -1, through_types: bool = True) -> None:
        self._within = within
        self._through_types = through_types
        self._project = project
        self._functions = functions_of(project)
        self._of_definition: dict[Hashable, Found] = {}
        self._users: dict[Definition, list[Definition]] = {}
        self._searched: dict[tuple[str, Unit], tuple[list[Mention], list[tuple[str, bool]]]] = {}
        self._without_own: dict[str, list[Unit]] = {}
        self._of_word: dict[tuple[str, Unit, bool], Found] = {}

    def of(self, definition: Definition) -> Found:
        key = (definition.unit, definition.function.scope, definition.name, definition.is_file_local)
        if key not in self._of_definition:
            self._of_definition[key] = self._find(definition)
        return self._of_definition[key]

    def users(self, definition: Definition) -> list[Definition]:
        if definition not in self._users:
            users = dict.fromkeys(map(_USER, self.of(definition).mentions))
            self._users[definition] = [user for user in users if user and user is not definition]
        return self._users[definition]

    def climb(
        self, starts: Iterable[Definition], follows: Callable[[Definition, Definition], bool], depth: int
    ) -> tuple[list[Definition], set[str]]:
        """The functions that lead to some, through each step from a callee to its user that `follows` accepts.

        Also the names by which they do so.
        """
        reached = dict.fromkeys(starts)
        names = {definition.name for definition in reached}
        wave = list(reached)
        for _ in range(depth):
            steps = [(callee, user) for callee in wave for user in self.users(callee) if user not in reached]
            names.update(*(self.of(callee).names for callee in wave))
            wave = list(dict.fromkeys(user for callee, user in steps if follows(callee, user)))
            reached.update(dict.fromkeys(wave))
        return list(reached), names | {definition.name for definition in wave}

    def _find(self, definition: Definition) -> Found:
        unit, name, class_name = definition.unit, definition.name, definition.class_name
        is_linked = self._functions.is_instantiated(definition) if unit.is_header else not definition.is_file_local
        if class_name and (name in ENTRY_METHODS or name.lstrip("~") == class_name):
            found = self.of_word(class_name, unit, is_linked and definition.function.owner is None)
            return Found([each for each in found.mentions if not _is_idle_sibling(each.user, definition)], found.names)
        if not name.isidentifier():
            return Found([], {name})
        found = self._of_method(definition, class_name) if class_name else self.of_word(name, unit, is_linked)
        if len(found.mentions) > _MOST_MENTIONS and len(unit.outline.by_name.get(name, ())) > 1:
            return Found([], found.names)  # a much overloaded name says nothing about which function is meant
        pasted = [self.of_word(macro, unit) for macro in _pasting(unit, name)] if definition.is_kernel else []
        mentions = [mention for each in (found, *pasted) for mention in each.mentions]
        names = found.names.union(*(each.names for each in pasted))
        return Found([mention for mention in mentions if self._may_mean(mention, definition)], names)

    def _of_method(self, definition: Definition, class_name: str) -> Found:
        found = Found([], {definition.name})
        homes = (
            self._project.mentioning(class_name)
            if definition.function.owner is None
            else self._holders(class_name, definition.unit)
        )
        for unit in homes:
            if unit.mentions(definition.name):
                found.mentions.extend(self._in_file(definition.name, unit)[0])
        return found

    def _in_file(self, word: str, unit: Unit) -> tuple[list[Mention], list[tuple[str, bool]]]:
        if (word, unit) not in self._searched:
            mentions: list[Mention] = []
            self._searched[word, unit] = (mentions, list(self._search(word, unit, mentions)))
        return self._searched[word, unit]

    def _may_mean(self, mention: Mention, definition: Definition) -> bool:
        unit, class_name = mention.unit, definition.class_name
        if class_name:
            user = mention.user
            return user is not None and (
                class_name in user.function.scope
                or class_name in user.words
                or class_name in user.function.parameters
                or Space.HOST in user.space
                or _has_member_of(user, class_name)
            )
        if unit.code.endswith((".", "->"), 0, mention.offset):
            return False
        is_included = self._project.includes.closure(unit) & definition.unit.bit
        return bool(is_included) or definition in self._functions.visible(unit, definition.name)

    def of_word(self, word: str, origin: Unit, is_linked: bool = False) -> Found:
        """The uses of a name that `origin` declares. One that `is_linked` may be used without including that file."""
        key = (word, origin, is_linked)
        if key not in self._of_word:
            found = self._of_word[key] = Found([], {word})
            pending = [key]
            while pending and len(found.names) < _MOST_NAMES_ON_THE_WAY:
                name, declarer, linked = pending.pop()
                for unit in self._linked_users(name, declarer) if linked else self._holders(name, declarer):
                    mentions, carriers = self._in_file(name, unit) if self._within >> unit.index & 1 else ([], [])
                    found.mentions.extend(mentions)
                    for carrier, is_member in carriers:
                        if carrier not in found.names:
                            found.names.add(carrier)
                            pending += [] if is_member else [(carrier, unit, False)]
        return self._of_word[key]

    def _linked_users(self, word: str, origin: Unit) -> list[Unit]:
        """Where many files each define a function of one name, they do not use each other's."""
        holders = self._project.mentioning(word)
        if len(holders) < _MANY_HOLDERS:
            return holders
        if word not in self._without_own:
            defined = ((unit, self._functions.included(unit, word)) for unit in holders)
            self._without_own[word] = [unit for unit, own in defined if all(each.class_name for each in own)]
        return list(dict.fromkeys((*self._holders(word, origin), *self._without_own[word])))

    def _holders(self, word: str, origin: Unit) -> list[Unit]:
        ancestors = self._project.includes.ancestors(origin) & self._within
        return self._project.mentioning_among(word, ancestors)

    def _search(self, word: str, unit: Unit, mentions: list[Mention]) -> Iterator[tuple[str, bool]]:
        """Add a file's mentions of a word, and yield the names that carry it further.

        A member's name is too common to search for, so its class stands for it.
        """
        for define in unit.summary.defines:
            if define.body and word in define.body and any(True for _ in occurrences(word, define.body)):
                yield define.name, False
        text = unit.source.text
        if all(
            text[text.rfind("\n", 0, at) + 1 : at].lstrip().startswith(("#", "//", "* "))
            for at in occurrences(word, text)
        ):
            return
        for offset in occurrences(word, unit.code):
            if not possibly(self._project.presence.at(unit, offset)):
                continue
            if users := self._functions.at(unit, offset):
                is_own_name = len(users) == 1 and users[0].name == word and offset < users[0].function.body_start
                mentions += () if is_own_name else (Mention(unit, offset, user) for user in users)
                continue
            mentions.append(Mention(unit, offset, None))
            yield from _carriers(unit, offset, self._through_types)


def _is_idle_sibling(user: Definition | None, method: Definition) -> bool:
    """Another method of the class names that class in its head, without thereby calling anything."""
    is_sibling = user is not None and user.class_name == method.class_name
    return bool(user and is_sibling and user.words.isdisjoint((method.name, method.class_name, "this")))


def _has_member_of(method: Definition, class_name: str) -> bool:
    """Whether a method's own class names another before it, as it does to hold or inherit one."""
    owner = method.function.owner
    return owner is not None and any(occurrences(class_name, method.unit.code, owner.start, method.function.start))


def _pasting(unit: Unit, name: str) -> Iterator[str]:
    """A file's macros that may put a name together with `##`."""
    for define in unit.summary.defines:
        if define.body and "##" in define.body:
            pieces = {before or after for before, after in _PASTED.findall(define.body)}
            if any(len(piece) > 2 and (name.startswith(piece) or name.endswith(piece)) for piece in pieces):
                yield define.name


def _carriers(unit: Unit, offset: int, through_types: bool) -> Iterator[tuple[str, bool]]:
    """The alias, variable or class whose declaration holds an offset."""
    outline = unit.outline
    record: Record | None = outline.record_at(offset)
    if record and not through_types:
        return
    if record and offset < record.body_start:
        yield from ((each.name, each.owner is not None) for each in record.enclosing())
        return
    start, end = outline.statement_around(offset)
    head = _TEMPLATE_HEAD.match(outline.code, start, offset)
    start = head.end() if head else start
    declared = _DECLARED_NAME.search(outline.code[start:end])
    if declared and "template" not in outline.code[start:offset]:
        yield declared[declared.lastindex or 0], record is not None
        yield from ((each.name, each.owner is not None) for each in record.enclosing()) if record else ()


def mentions_of(project: "Project") -> Mentions:
    return project.shared(Mentions)
