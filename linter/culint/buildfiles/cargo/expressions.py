"""The strings, lists, loops and conditions of a Rust build script. Anything else is unknown, which is None."""

import re
from collections.abc import Callable
from typing import Any

from tree_sitter import Node

from culint.buildfiles.cargo.library import NOT_SET, Builder, Closure, as_text, call_method, configured
from culint.buildfiles.runs import Run
from culint.buildfiles.text import excerpt, joined, origins_of, traced
from culint.buildfiles.unknowns import MARK, TooDynamicError
from culint.parse.grammars import parser_of
from culint.source.spans import Span

MAX_CALL_DEPTH = 16

_STOPS = re.compile(r"(else\s*)?\{\s*((\w+::)?(panic|bail)!|return Err)")


class _ReturnError(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


def parse(text: str) -> Node:
    return parser_of("tree_sitter_rust").parse(re.sub(r"[^\x01-\x7f]", "_", text).encode()).root_node


class Script:
    def __init__(self, run: Run, text: str) -> None:
        self.run = run
        self.builders: list[Builder] = []
        self.refuses_gpu = False
        self._text = text
        self._scope: dict[str, Any] = {}
        self._items: dict[str, Any] = {}
        self._doubts: tuple[int, ...] = ()
        self._depth = 0

    def run_main(self) -> None:
        items, waiting = [], [parse(self._text)]
        for node in waiting:
            items += [
                child for child in node.named_children if child.type in ("function_item", "const_item", "static_item")
            ]
            waiting += [child for child in node.named_children if child.type in ("mod_item", "declaration_list")]
        for node in items:
            attribute = self._source(node.prev_named_sibling) if node.prev_named_sibling else ""
            if not attribute.startswith("#[cfg(") or configured(attribute) is not False:
                is_function = node.type == "function_item"
                value = Closure(node, self._text, {}) if is_function else self._field(node, "value")
                self._items[self._source(node.child_by_field_name("name"))] = value
        self._apply(self._items.get("main"), [])

    def _source(self, node: Node | None) -> str:
        return self._text[node.start_byte : node.end_byte] if node else ""

    def _site(self, node: Node) -> Span | None:
        whole = next(iter(origins_of(self._text)), None)
        is_exact = whole and whole.end == len(self._text)
        return Span(whole.path, node.start_byte, node.end_byte) if whole and is_exact else whole

    def _field(self, node: Node, name: str) -> Any:
        child = node.child_by_field_name(name)
        return self._value(child) if child else None

    def _value(self, node: Node) -> Any:
        self.run.spend()
        kind, children = node.type, [child for child in node.named_children if not child.type.endswith("comment")]
        if kind in ("string_literal", "raw_string_literal", "char_literal"):
            quote = self._source(node).find('"') + 1 or 1
            return excerpt(self._text, node.start_byte + quote, node.end_byte - max(1, quote - 1), self.run.tree)
        if kind == "integer_literal":
            digits = excerpt(self._text, node.start_byte, node.end_byte, self.run.tree)
            return traced(int(match[0]), digits) if (match := re.match(r"\d{1,9}", digits)) else None
        if kind in ("identifier", "boolean_literal", "scoped_identifier"):
            name = self._source(node).rpartition("::")[2]
            return ({"true": True, "false": False, "None": NOT_SET} | self._items | self._scope).get(name)
        if kind in ("array_expression", "tuple_expression", "arguments"):
            return list(map(self._value, children))
        if kind == "closure_expression":
            return Closure(node, self._text, self._scope)
        if kind == "return_expression":
            value = self._value(children[0]) if children else None
            if not self._doubts:
                raise _ReturnError(value)
            return None
        follow: Callable[[Node], Any] | None = getattr(self, f"_{kind.partition('_')[0]}_node", None)
        if follow:
            return follow(node)
        value = None
        for child in children:
            attribute = self._source(child.prev_named_sibling) if kind == "block" and child.prev_named_sibling else ""
            if child.type != "function_item" and not (
                attribute.startswith("#[cfg(") and configured(attribute) is False
            ):
                value = self._value(child)
        passes_on = (
            "block",
            "reference_expression",
            "try_expression",
            "parenthesized_expression",
            "else_clause",
            "expression_statement",
        )
        return value if kind in passes_on else None

    def _let_node(self, node: Node) -> Any:
        value, pattern = self._field(node, "value"), node.child_by_field_name("pattern")
        self._bind(pattern, value)
        return None if value is None else (value is NOT_SET) == self._source(pattern).startswith(("Err", "None"))

    def _const_node(self, node: Node) -> None:
        self._bind(node.child_by_field_name("name"), self._field(node, "value"))

    def _bind(self, pattern: Node | None, value: Any) -> None:
        if pattern and pattern.type == "identifier":
            self._scope[self._source(pattern)] = value
        elif pattern and pattern.type == "tuple_pattern":
            for at, part in enumerate(pattern.named_children):
                self._bind(part, value[at] if isinstance(value, list) and at < len(value) else None)
        elif pattern and pattern.named_children:
            self._bind(pattern.child_by_field_name("pattern") or pattern.named_children[-1], value)

    def _assignment_node(self, node: Node) -> None:
        value = self._field(node, "right")
        self._bind(node.child_by_field_name("left"), None if self._doubts and not isinstance(value, Builder) else value)

    _compound_node = _assignment_node

    def _if_node(self, node: Node) -> Any:
        holds = self._field(node, "condition")
        if isinstance(holds, bool):
            arm = node.child_by_field_name("consequence" if holds else "alternative")
            if _STOPS.match(self._source(arm)):
                self._note_refusal(self._source(node.child_by_field_name("condition")))
            return self._value(arm) if arm else None
        return self._in_doubt([node.child_by_field_name(name) for name in ("consequence", "alternative")])

    def _note_refusal(self, test: str) -> None:
        """Whatever else the script insists on, the user will have provided."""
        self.refuses_gpu |= not self._doubts and bool(re.search("(?i)cap|arch", test))

    def _in_doubt(self, arms: list[Node | None]) -> None:
        outer = self._doubts
        for arm in filter(None, arms):
            self._doubts = (*outer, arm.id)
            self._value(arm)
        self._doubts = outer

    def _match_node(self, node: Node) -> Any:
        subject, body = self._field(node, "value"), node.child_by_field_name("body")
        arms = [arm for arm in body.named_children if arm.type == "match_arm"] if body else []
        for arm in arms if subject is not None else ():
            written = self._source(pattern := arm.child_by_field_name("pattern"))
            is_absent = written.startswith(("Err", "None"))
            is_literal = written[:1] == '"' or written[:1].isdigit()
            if written == "_" or (
                as_text(subject) in re.findall(r"[\w.]+", written) if is_literal else is_absent == (subject is NOT_SET)
            ):
                self._bind(None if is_literal else pattern, subject)
                return self._field(arm, "value")
        return self._in_doubt([arm.child_by_field_name("value") for arm in arms])

    def _for_node(self, node: Node) -> None:
        items = self._field(node, "value")
        for item in items if isinstance(items, list) else [None]:
            self._bind(node.child_by_field_name("pattern"), item)
            self._field(node, "body")

    def _unary_node(self, node: Node) -> Any:
        value = self._value(node.named_children[-1]) if node.named_children else None
        sign = self._source(node)[:1]
        return value if sign == "*" else not value if sign == "!" and isinstance(value, bool) else None

    def _binary_node(self, node: Node) -> Any:
        left, right = self._field(node, "left"), self._field(node, "right")
        sign = self._source(node.child_by_field_name("operator"))
        if sign in ("&&", "||"):
            return (
                (sign == "||") if (sign == "||") in (left, right) else None if None in (left, right) else sign == "&&"
            )
        if sign == "+" and isinstance(left, str):
            return joined([left, as_text(right)])
        if (
            sign not in ("==", "!=", "<", "<=", ">", ">=")
            or MARK in as_text(left) + as_text(right)
            or isinstance(left, str) != isinstance(right, str)
        ):
            return None
        return left != right if sign == "!=" else "<=>"[(left > right) - (left < right) + 1] in sign

    def _macro_node(self, node: Node) -> Any:
        name, tokens = self._source(node.child_by_field_name("macro")), node.named_children[-1]
        if name == "cfg":
            return configured(self._source(tokens))
        if name not in ("vec", "format", "concat", "assert", "ensure"):
            return None
        # The grammar leaves a macro's arguments unparsed.
        inner = excerpt(self._text, tokens.start_byte + 1, tokens.end_byte - 1, self.run.tree)
        outer, self._text = self._text, joined(["const X: X = [", inner, "];"])
        try:
            items = self._field(parse(self._text).named_children[0], "value") or []
        finally:
            self._text = outer
        if name in ("assert", "ensure"):
            return self._note_refusal(inner.partition(",")[0]) if items and items[0] is False else None
        if name != "format" or not items:
            return items if name == "vec" else joined([as_text(item) for item in items] or [""])
        template, values = as_text(items[0]), iter(items[1:])
        pieces = re.split(r"\{(\w*)(?::[^}]*)?\}", template)
        named = {str(at): item for at, item in enumerate(items[1:])} | self._items | self._scope
        return joined(
            as_text(named.get(p) if p else next(values, None)) if at % 2 else traced(p, template)
            for at, p in enumerate(pieces)
        )

    def _call_node(self, node: Node) -> Any:
        function = node.child_by_field_name("function")
        if function and function.type == "generic_function":
            function = function.child_by_field_name("function")
        if function and function.type == "field_expression":
            owner = self._field(function, "value")
            return call_method(
                owner,
                self._source(function.child_by_field_name("field")),
                self._field(node, "arguments") or [],
                self._doubts,
                self._apply,
            )
        path, arguments = self._source(function), self._field(node, "arguments") or []
        first = arguments[0] if arguments else None
        if re.search(r"\benv::var(_os)?$|^var$", path) and isinstance(first, str):
            known = {"CARGO_MANIFEST_DIR": self.run.folder, "CARGO_CFG_TARGET_OS": "linux"}.get(
                first
            ) or self.run.getenv(first)
            return known or (
                configured(first) or None if first.startswith(("CARGO_", "OUT_DIR", "TARGET")) else NOT_SET
            )
        if re.search(r"(String|Path|PathBuf)::(from|new)$|^(Some|Ok)$", path):
            return first if arguments else ""
        if re.search(r"Vec::(new|with_capacity)$", path):
            return []
        if made := re.search(r"(Build|Command|Config|(?:Kernel)?Builder)::(new|default)$", path):
            self.builders.append(Builder(made[1], self._site(node), self._doubts, [("new", arguments, True)]))
            given = self.run.getenv("CUDA_COMPUTE_CAP") if made[1] == "KernelBuilder" else None
            if number := re.fullmatch(r"(\d{2,3})[af]?", given or ""):
                self.builders[-1].capability = int(number[1])
            return self.builders[-1]
        return self._apply(self._value(function) if function else None, arguments)

    def _apply(self, function: Any, arguments: list[Any]) -> Any:
        if not isinstance(function, Closure):
            return None
        if self._depth >= MAX_CALL_DEPTH:
            raise TooDynamicError(f"calls nest deeper than the limit of {MAX_CALL_DEPTH}")
        outer = self._scope, self._text, self._depth
        self._scope, self._text, self._depth = dict(function.scope), function.text, self._depth + 1
        parameters = function.node.child_by_field_name("parameters")
        try:
            for parameter, argument in zip(parameters.named_children if parameters else (), arguments, strict=False):
                self._bind(parameter, argument)
            return self._field(function.node, "body")
        except _ReturnError as returned:
            return returned.value
        finally:
            self._scope, self._text, self._depth = outer
