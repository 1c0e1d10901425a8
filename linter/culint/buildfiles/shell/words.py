"""Expands a script's words: quotes, variables, command substitution."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache

from tree_sitter import Node, Tree

from culint.buildfiles.runs import Run
from culint.buildfiles.shell.arithmetic import calculate
from culint.buildfiles.shell.state import State, Value
from culint.buildfiles.spellings import names_arch_list
from culint.buildfiles.text import excerpt, joined, split, traced
from culint.buildfiles.toolkit_names import NAMES_PLACE, NAMES_VERSION, spelled_for, stated_toolkit
from culint.buildfiles.unknowns import MARK, check_count, check_length, unknown
from culint.cuda.toolkits import Version
from culint.parse.grammars import parser_of
from culint.source.spans import Span

_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_PARAMETER = re.compile(r"\$\{([#!]?)(\w+|[@*#?])(?:\[([^\]]*)\])?(:?[-=+?]|##?|%%?|//?|\^\^?|,,?|:|)")
_NAMES_TOOLKIT = re.compile(r"(?i)(\w+_)?(cuda|cu)_?ver(sion)?|cuda|desired_cuda")


@lru_cache(maxsize=64)
def parse(text: str) -> Tree:
    # The grammar takes a semicolon inside ${...} for the end of the command.
    masked = re.sub(r"\$\{\w+:?[-=][^{}()\n\"']*\}", lambda found: found[0].replace(";", "_"), text)
    return parser_of("tree_sitter_bash").parse(re.sub(r"[^\x01-\x7f]", "_", masked).encode() + b"\n")


def matches(text: str, pattern: str) -> bool:
    return pattern.count("*") < 8 and fnmatchcase(text, pattern)


class Words(State):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.script = ""
        # Tells the running statement from others.
        self.place = 0

    def capture(self, node: Node) -> str:
        """The output of a command substitution."""
        raise NotImplementedError

    def new_unknown(self, label: str = "") -> str:
        """It is the same each time that a statement is tried, or the questions about it would never end."""
        return unknown(f"{label}~{self.place}")

    def source(self, node: Node) -> str:
        return self.script[node.start_byte : node.end_byte]

    def stated_toolkit(self) -> tuple[Version, Span] | None:
        names = [name for name in self.variables if _says_toolkit(name)]
        return stated_toolkit((name, self.text(name)) for name in names)

    def toolkit(self) -> Version:
        stated = self.stated_toolkit()
        return stated[0] if stated else self.run.toolkit()

    def word(self, node: Node | None) -> str:
        """Without splitting, as in an assignment."""
        return joined([piece for piece, _ in self._pieces(node)] or [""]) if node else ""

    def fields(self, node: Node) -> list[str]:
        if node.type == "word" and "\\" not in self.source(node):
            return [self._literal(node.start_byte, node.end_byte)]
        fields: list[list[str]] = []
        is_open = False
        for piece, how in self._pieces(node):
            if how == "break":
                is_open = False
                continue
            separators = self.get("IFS")
            parts = [piece]
            if how == "split" and isinstance(separators, str) and separators.strip():
                parts = traced(re.split(f"[{re.escape(separators)}]", piece), piece)
            elif how == "split":
                parts = split(piece)
                is_open &= not piece[:1].isspace()
            for at, part in enumerate(parts):
                if at or not is_open:
                    fields.append([])
                fields[-1].append(part)
                is_open = True
            is_open &= not (how == "split" and piece[-1:].isspace())
        check_count(len(fields))
        return list(map(joined, fields))

    def split(self, text: str) -> list[str]:
        """The words of a text that is no command, in which variables are not split and `;` means nothing."""
        line = joined(
            [": ", traced(re.sub(r"""("[^"]*"|'[^']*'|\$\{[^}]*\}|\\.)|([;&|()<>])""", _escaped, text), text)]
        )
        outer, self.script = self.script, line
        try:
            commands = [node for node in parse(line).root_node.named_children[:1] if node.type == "command"]
            return [self.word(word) for node in commands for word in node.children_by_field_name("argument")]
        finally:
            self.script = outer

    def _pieces(self, node: Node) -> list[tuple[str, str]]:
        """Each piece of text, with whether it is `split` into fields, is `whole`, or is a `break` between two."""
        self.run.spend()
        kind, start, end = node.type, node.start_byte, node.end_byte
        if kind in _EXPANSIONS:
            value = self._expand(node)
            return [(joined(value or [""], " ") if isinstance(value, tuple) else value, "split")]
        if kind in ("raw_string", "ansi_c_string"):
            return [(self._literal(start + 1 + (kind == "ansi_c_string"), end - 1), "whole")]
        if kind == "string":
            return self._between(node, start + 1, end - 1, quoted=True) or [("", "whole")] * (
                "@" not in self.source(node)
            )
        return self._between(node, start, end, quoted=kind == "heredoc_body")

    def _between(self, node: Node, start: int, end: int, *, quoted: bool) -> list[tuple[str, str]]:
        pieces = []
        for child in [*node.named_children, None]:
            if child and (child.start_byte < start or child.end_byte > end or not _is_active(child)):
                continue
            if start < (stop := child.start_byte if child else end):
                text = self._literal(start, stop)
                if "\\" in text:
                    text = traced(re.sub(r'\\\n|\\([$`"\\])' if quoted else r"\\\n|\\(.)", r"\1", text), text)
                pieces.append((text, "whole"))
            if child and quoted and child.type in _EXPANSIONS:
                value = self._expand(child)
                for at, item in enumerate([value] if isinstance(value, str) else value):
                    pieces += [(" ", "break")] * bool(at) + [(item, "whole")]
            elif child:
                pieces += self._pieces(child)
            start = child.end_byte if child else end
        return pieces

    def _literal(self, start: int, end: int) -> str:
        return excerpt(self.script, start, end, self.run.tree)

    def _expand(self, node: Node) -> str | tuple[str, ...]:
        text = self.source(node)
        # The grammar counts the blank before some expansions as theirs.
        if node.type == "command_substitution":
            value: str | tuple[str, ...] = self.capture(node)
        elif node.type == "arithmetic_expansion":
            result = self.arithmetic(node, node.start_byte + text.index("$") + 3, node.end_byte - 2)
            value = self.new_unknown() if result is None else str(result)
        elif node.type == "simple_expansion":
            value = self._or_unknown(text.strip()[1:], self._parameter(text.strip()[1:], None))
        else:
            value = self._braced(node, len(text) - len(text.lstrip()))
        blank = text[: len(text) - len(text.lstrip())]
        if not blank:
            return value
        return joined([blank, value]) if isinstance(value, str) else (joined([blank, *value[:1]]), *value[1:])

    def arithmetic(self, node: Node, start: int, end: int) -> int | None:
        return calculate(re.sub(r"\$\{?(\w+)\}?", r"\1", self._expanded_commands(node, start, end)), self.variable)

    def _expanded_commands(self, node: Node, start: int, end: int) -> str:
        parts, waiting = [], [node]
        while waiting:
            part = waiting.pop()
            if part is not node and part.type in _EXPANSIONS:
                parts += [self.script[start : part.start_byte], self.word(part)]
                start = part.end_byte
            else:
                waiting += reversed(part.named_children)
        return "".join([*parts, self.script[start:end]])

    def variable(self, name: str) -> str:
        value = self._or_unknown(name, self._parameter(name, None))
        return value if isinstance(value, str) else joined(value or [""], " ")

    def _parameter(self, name: str, index: str | None, like: str = "") -> Value:
        if name in ("@", "*", "#") or (name.isdigit() and name != "0"):
            arguments = self.get(" arguments")
            if not isinstance(arguments, tuple):
                return () if name in "@*" else None
            if name.isdigit():
                return arguments[int(name) - 1] if len(name) < 4 and int(name) <= len(arguments) else ""
            return arguments if name == "@" else str(len(arguments)) if name == "#" else joined(arguments or [""], " ")
        value = self.get({"?": " status", "PWD": " folder", "BASH_SOURCE": "0"}.get(name, name))
        if value is None and names_arch_list(name):
            return self.run.getenv(name, like)
        if isinstance(value, tuple) and index != "@":
            at = calculate(index or "0", self.variable) if index != "*" else None
            if at is None:
                return joined(value or [""], self.text("IFS")[:1] or " ") if index == "*" else self.new_unknown(name)
            return value[at] if -len(value) <= at < len(value) else None
        return self.new_unknown() if (name, value) == ("?", "assumed") else value

    def _or_unknown(self, name: str, value: Value) -> str | tuple[str, ...]:
        if value is not None:
            return value
        if _NAMES_TOOLKIT.fullmatch(name) and name.lower() != "cuda":
            return spelled_for(name, self.script, self.toolkit())
        if re.search("FLAGS$|OPTS$|ARGS$|OPTIONS$", name):
            return ""
        return "/usr/local/cuda" if name in ("CUDA_HOME", "CUDA_PATH") else unknown(name)

    def _braced(self, node: Node, skipped: int) -> str | tuple[str, ...]:
        if not (match := _PARAMETER.match(self.script, node.start_byte + skipped)):
            return self.new_unknown()
        prefix, name, index, operator = match.groups()
        if prefix == "!":
            name = self.variable(name)
            if not name.isidentifier() or index:
                return self.new_unknown()

        def operand() -> str:
            return joined(
                [piece for piece, _ in self._between(node, match.end(), node.end_byte - 1, quoted=False)] or [""]
            )

        kind = operator.removeprefix(":")
        value = self._parameter(name, index, operand() if kind in ("-", "=") and names_arch_list(name) else "")
        is_set = value is not None and (bool(value) or operator[:1] != ":")
        if kind in ("-", "=") and not is_set:
            value = operand()
            self.variables.update({name: value} if kind == "=" else {})
        elif kind == "+":
            return operand() if is_set else ""
        value = self._or_unknown(name, value)
        if prefix == "#":
            return self.new_unknown() if MARK in value else str(len(value))
        if kind in ("-", "=", "?") or not operator:
            return value
        rest = operand()
        edited = [self._edited(item, operator, rest) for item in ([value] if isinstance(value, str) else value)]
        if isinstance(value, str):
            return edited[0]
        return (self.new_unknown(name),) if operator == ":" else tuple(edited)

    def _edited(self, value: str, operator: str, operand: str) -> str:
        if MARK in value + operand or len(value) > 1000:
            return self.new_unknown()
        result, ends = value, range(len(value) + 1)
        self.run.spend(len(value) >> 3)
        if operator[0] == "#":
            order = ends if operator == "#" else reversed(ends)
            result = next((value[at:] for at in order if matches(value[:at], operand)), value)
        elif operator[0] == "%":
            order = reversed(ends) if operator == "%" else ends
            result = next((value[:at] for at in order if matches(value[at:], operand)), value)
        elif operator[0] == "/":
            sought, _, replacement = operand.partition("/")
            anchors = {"#": "^{}", "%": "{}$"}.get(sought[:1])
            pattern = re.sub(r"\[[^]]+\]|.", _as_regex, sought[bool(anchors) :])
            check_length(len(value) * len(replacement))
            with suppress(re.error):
                if pattern.count(".*") < 3 and sought:
                    result = re.sub(
                        (anchors or "{}").format(pattern), lambda _: replacement, value, count=operator == "/"
                    )
        elif operator == ":":
            first, length, *_ = (calculate(part, self.variable) for part in f"{operand}:{len(value)}".split(":"))
            if first is None or length is None:
                return self.new_unknown()
            result = value[first:][:length]
        else:
            result = value.upper() if operator[0] == "^" else value.lower()
        edited: str = traced(str(result), value)
        return edited


def _as_regex(token: re.Match[str]) -> str:
    return (
        token[0].replace("[!", "[^") if len(token[0]) > 1 else {"*": ".*", "?": "."}.get(token[0], re.escape(token[0]))
    )


def _escaped(match: re.Match[str]) -> str:
    return match[1] or "\\" + match[2]


def _is_active(node: Node) -> bool:
    return node.type in (*_EXPANSIONS, "string", "raw_string", "ansi_c_string", "concatenation")


@lru_cache(maxsize=4096)
def _says_toolkit(name: str) -> bool:
    return len(name) < 60 and bool(NAMES_PLACE.fullmatch(name) or NAMES_VERSION.fullmatch(name))
