"""Reads a Makefile's lines into variables and rules.

Make expands text before it parses it, and conditionals cut across rules, so a grammar cannot do this: tree-sitter's
fails on one real Makefile in ten.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from weakref import WeakKeyDictionary

from culint.buildfiles.make.variables import MAX_DEPTH, Variable, Variables, closing, outside_brackets
from culint.buildfiles.runs import Run
from culint.buildfiles.text import excerpt, joined, origins_of, traced, whole_file
from culint.buildfiles.tree import Tree, absolute
from culint.buildfiles.unknowns import MARK, TooDynamicError, unknown
from culint.source.files import UnreadableError
from culint.source.spans import Span

_EVERYTHING = ".EXPORT_ALL_VARIABLES"
_LINE = re.compile(r"(?:.*\\\n)*.*\n?")
_HOST_FLAGS = ("CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "LIBS")
_CONDITIONAL = re.compile(r"(else\s*)?(ifn?eq|ifn?def|endif\b|$)\s*(.*)", re.DOTALL)
_split: WeakKeyDictionary[Tree, dict[object, list[tuple[str, str]]]] = WeakKeyDictionary()


@dataclass
class Rule:
    targets: list[str]
    prerequisites: list[str]
    site: Span | None
    # Of a static pattern rule.
    pattern: str = ""
    recipe: list[str] = field(default_factory=list)


@dataclass
class _Branch:
    is_active: bool | None
    # Whether an earlier arm was taken.
    is_done: bool | None


class Makefile(Variables):
    def __init__(self, run: Run, folder: str, forced: dict[str, str]) -> None:
        super().__init__(run, folder)
        self.variables |= {name: Variable(value) for name, value in forced.items()}
        self._forced = set(forced)
        self.rules: list[Rule] = []
        # The assignments that hold only for some targets.
        self.specific: list[tuple[list[str], str]] = []
        self.exported: set[str] = set()
        # The variables that conditionals ask about.
        self.tested: set[str] = set()
        self.included: set[str] = set()
        self._branches: list[_Branch] = []
        self._nesting = 0

    def include(self, path: str) -> None:
        """Raises UnreadableError."""
        self.included.add(path)
        listed = self.variables.get("MAKEFILE_LIST", Variable("")).text
        self.variables["MAKEFILE_LIST"] = Variable(f"{listed} {os.path.relpath(path, self.folder)}".strip())
        self.run.texts.add(text := whole_file(path, self.run.tree))
        self.evaluate(_as_makefile(text) if path.endswith(".am") else text)

    @cached_property
    def goals(self) -> set[str]:
        """The default goal and the targets that it merely stands for. What is set for them holds for all they need."""
        names = [rule.targets[0] for rule in self.rules if rule.targets and not re.search(r"^\.|%", rule.targets[0])][
            :1
        ]
        for name in names:
            own = [rule for rule in self.rules if name in rule.targets]
            needed = {word for rule in own for word in rule.prerequisites}
            names += needed.difference(names) if len(needed) == 1 and not any(rule.recipe for rule in own) else ()
        return set(names)

    def exported_names(self) -> list[str]:
        exports_all = _EVERYTHING in self.exported or any(_EVERYTHING in rule.targets for rule in self.rules)
        return sorted(self.variables if exports_all else self.exported)

    def evaluate(self, text: str) -> None:
        if self._nesting >= MAX_DEPTH // 2:
            raise TooDynamicError(f"includes nest deeper than the limit of {MAX_DEPTH // 2}")
        self._nesting += 1
        parsed = _lines(text, origins_of(text), self.run.tree)
        lines, rule = iter(parsed), None
        self.run.spend(len(parsed))
        for line, plain in lines:
            is_active = not self._branches or all(branch.is_active is not False for branch in self._branches)
            if line.startswith("\t") and rule:
                rule.recipe += [line] * is_active
                continue
            if not plain:
                continue
            if (match := _CONDITIONAL.fullmatch(plain)) and (match[2] or not match[3]):
                self._conditional(bool(match[1]), match[2], match[3], is_active=is_active)
            elif match := re.fullmatch(r"(?:override\s+|export\s+)*define\s+(\S+)\s*([:+?]?=)?", plain):
                body = joined([each for each, _ in takewhile(lambda pair: pair[1] != "endef", lines)] or [""], "\n")
                if is_active:
                    self._assign(self.expand(match[1]), match[2] or "=", body)
            elif is_active:
                rule = self.statement(plain, next(iter(origins_of(line)), None))
        self._nesting -= 1

    def _conditional(self, is_else: bool, keyword: str, rest: str, *, is_active: bool) -> None:
        if keyword == "endif" or (is_else and not self._branches):
            del self._branches[-1:]
            return
        done = self._branches.pop().is_done if is_else else False
        if is_else:
            is_active = all(branch.is_active is not False for branch in self._branches)
        holds = False if done or not is_active else self._holds(keyword, rest) if keyword else True
        self._branches.append(
            _Branch(
                None if holds and done is None else holds,
                True if holds or done else None if None in (holds, done) else False,
            )
        )

    def _holds(self, keyword: str, rest: str) -> bool | None:
        self.tested.update(re.findall(r"\w+", rest))
        if keyword.endswith("def"):
            variable = self.lookup(self.expand(rest).strip())
            return (
                None
                if variable and variable.text.startswith(MARK)
                else bool(variable and variable.text) == (keyword == "ifdef")
            )
        inner = rest[1 : closing(rest, 0)] if rest.startswith("(") else ""
        comma = next(outside_brackets(inner, ","), None)
        sides = [inner[: comma.start()], inner[comma.end() :]] if comma else re.findall(r"""["'](.*?)["']""", rest)
        left, right, *_ = (self.expand(side).strip() for side in (*sides, "", ""))
        return None if MARK in left + right else (left == right) == (keyword == "ifeq")

    def statement(self, line: str, site: Span | None = None) -> Rule | None:
        mark = next(outside_brackets(line, r"[:+?!]?:?=|::?"), None)
        if mark and mark[0].endswith("="):
            *modifiers, name = self.expand(line[: mark.start()]).split() or [""]
            self.exported.update([name] * ("export" in modifiers))
            if name not in self._forced or "override" in modifiers:
                self._assign(name, mark[0], traced(line[mark.end() :].lstrip(), line))
            return None
        keyword, *rest = line.split(None, 1)
        if keyword in ("include", "-include", "sinclude"):
            for name in self.expand("".join(rest)).split():
                self._include_named(name)
        elif keyword == "vpath":
            self._assign(" vpath", "+=", "".join(rest))
        elif keyword == "export":
            self.exported.update(self.expand("".join(rest)).split() or [_EVERYTHING])
        elif mark:
            return self._rule(self.expand(line[: mark.start()]).split(), traced(line[mark.end() :], line), site)
        elif "$" in line:
            self.expand(line)
        return None

    def _include_named(self, name: str) -> None:
        # The user is often meant to copy an example into place.
        path = absolute(self.folder, name)
        for each in self.run.tree.glob(path) or self.run.tree.glob(path + ".example"):
            with suppress(UnreadableError):
                self.include(each)

    def _rule(self, targets: list[str], rest: str, site: Span | None) -> Rule | None:
        semicolon = next(outside_brackets(rest, ";"), None)
        head = rest[: semicolon.start()] if semicolon else rest
        if any(outside_brackets(head, "=")):
            self.specific.append((targets, traced(rest.strip(), rest)))
            return None
        pattern, _, needed = self.expand(head).partition("|")[0].rpartition(":")
        rule = Rule(targets, needed.split(), site, pattern.strip())
        rule.recipe += [traced(rest[semicolon.end() :], rest)] if semicolon else []
        if suffixes := re.fullmatch(r"(\.cu)(\.\w+)", "".join(targets)):
            rule.targets, rule.prerequisites = [f"%{suffixes[2]}"], [f"%{suffixes[1]}"]
        self.rules.append(rule)
        return rule

    def _assign(self, name: str, sign: str, text: str) -> None:
        old = self.lookup(name, text if "$" not in text else "")
        is_certain = all(branch.is_active for branch in self._branches)
        if sign == "?=" and old:
            return
        if sign == "+=" and old:
            added = text if old.is_recursive else self.expand(text)
            self.variables[name] = Variable(
                joined([old.text, added if is_certain else self._doubtful(name, text)], " "), old.is_recursive
            )
            return
        if sign == "!=":
            text, sign = f"$(shell {text})", ":="
        new = Variable(self.expand(text)) if sign.endswith(":=") else Variable(text, is_recursive=True)
        if not is_certain and old and (listed := _beside_native(old.doubted or old.text, new.text)):
            new = Variable(listed, is_recursive=True)
        elif not is_certain and (old or sign == "+=" or re.search(r"\d\d", text)) and new != old:
            both = " ".join((self.expand(old.text) if old else "", self.expand(text)))
            is_compiler = all(word.endswith("nvcc") for word in both.split())
            new = new if is_compiler else Variable(self._doubtful(name, both), doubted="" if old else text)
        self.variables[name] = new

    def _doubtful(self, name: str, text: str) -> str:
        """Text that may or may not be there. Flags that name no target cannot hide one."""
        expanded = self.expand(text).strip()
        is_plain = expanded[:1] in ("", "-") and not re.search(f"-arch|arch=|code|gpu-arch|(^| ){MARK}", expanded)
        return "-" + MARK if is_plain else unknown(name)


def _lines(text: str, origins: tuple[Span, ...], tree: Tree) -> list[tuple[str, str]]:
    """Each logical line as a recipe has it, and without comments and continuations."""
    lines = _split.setdefault(tree, {}).setdefault((text, origins), [])
    if lines:
        return lines
    for match in _LINE.finditer(text):
        start, end = match.start(), match.end() - match[0].endswith("\n")
        if origins and origins[0].end - origins[0].start == len(text):
            span = Span(origins[0].path, origins[0].start + start, origins[0].start + end)
            line = traced(text[start:end], span) if re.search(r"\d\.?\d|:(?!=)", match[0]) else text[start:end]
        else:
            line = excerpt(text, start, end, tree)
        plain = re.sub(r"\s*\\\n\s*", " ", re.sub(r"(?<!\\)#.*", "", line, flags=re.DOTALL)).strip()
        lines += [(line, traced(plain, line))] * bool(plain or line.startswith("\t"))
    return lines


def _as_makefile(automake: str) -> str:
    """What `configure` fills in or decides is unknown. Each CUDA source that is listed is made into an object."""
    text = re.sub(r"@(\w+)@", lambda found: "" if found[1] in _HOST_FLAGS else unknown(found[1]), automake)
    text = re.sub(r"(?m)^if +!?\w+", f"ifeq ({MARK},)", text)
    lists = " ".join(f"$({name})" for name in dict.fromkeys(re.findall(r"(?m)^(\w+_SOURCES)\b", text)))
    made: str = traced(f"{text}\nall-am: $(patsubst %.cu,%.o,$(filter %.cu,{lists}))\n", automake)
    return made


def _beside_native(*texts: str) -> str | None:
    """Of flags for the GPU at hand and a list for other machines, the list is what ships."""
    others = [text for text in texts if not re.search(r"(arch|architecture)[= ]native", text)]
    return others[0] if len(others) == 1 and re.search(r"(sm|compute)_\d\d", others[0]) else None
