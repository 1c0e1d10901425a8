"""Follows a script's statements."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from tree_sitter import Node

from culint.buildfiles.runs import Run
from culint.buildfiles.shell.conditions import holds, is_match
from culint.buildfiles.shell.words import Words, parse
from culint.buildfiles.text import joined, traced
from culint.buildfiles.toolkit_names import PACKAGE
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK, TooDynamicError

MAX_DEPTH = 16
_MOST_ROUNDS = 64
_TEST_PARTS = ("binary_expression", "unary_expression", "parenthesized_expression")
_COMPOUND = ("if_statement", "case_statement", "for_statement", "while_statement", "list", "pipeline")
_BEARS = re.compile(
    r"(?i:cuda|nvcc|arch|gencode|\bsms?_?\b|cap|gpu|make|flag|opt|args|major|minor|ver\w*=)"
    r"|=\W*\d\.?\d|pip.* [.$]|setup\.py|docker"
    r"|\.sh\b|GITHUB_(ENV|OUTPUT)|\b(source|cd|pushd|popd|return|shift|break|continue|clone|tar|unzip|build|eval|read)\b"
    r"|exit 0|(^|[;&(] *|\n\s*)(\$|\"\$|\. )"
)
_ASSIGNED = re.compile(r"\b([A-Za-z_]\w*)\+?=")
# What a subshell hands back.
_SURVIVING = (PACKAGE, " status", " output", " github ")


class Statements(Words):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.exported: set[str] = set()
        self.functions: dict[str, tuple[str, Node]] = {}
        self._depth = 0
        self._conditions = 0
        self._follow: dict[str, Callable[[Node], object]] = {
            "command": self.command,
            "variable_assignment": self.assign,
            "declaration_command": self._declare,
            "unset_command": lambda node: self.variables.update(dict.fromkeys(map(self.source, node.named_children))),
            "list": self._list,
            "pipeline": self._pipeline,
            "redirected_statement": self._redirected,
            "negated_command": self._negated,
            "test_command": self._test,
            **dict.fromkeys(("if_statement", "elif_clause"), lambda node: self._if(node, ())),
            "case_statement": self._case,
            "for_statement": self._for,
            "while_statement": self._while,
            "function_definition": self._define,
            "subshell": self._subshell,
            "compound_statement": self._compound,
            **dict.fromkeys(
                ("variable_assignments", "do_group", "ERROR"), lambda node: self.block(node.named_children)
            ),
        }

    def command(self, node: Node) -> None:
        raise NotImplementedError

    def follow(self, script: str, body: Node | None = None) -> None:
        """In this shell, as `source` does."""
        if self._depth >= MAX_DEPTH:
            raise TooDynamicError(f"scripts and functions nest deeper than the limit of {MAX_DEPTH}")
        outer, self.script = self.script, script
        self._depth += 1
        self.run.texts.add(script)
        self.run.spend(0 if body else len(script) >> 7)
        try:
            self.block([body] if body else parse(script).root_node.named_children)
        finally:
            self.script = outer
            self._depth -= 1
        self.end("return")

    def end(self, *ways: str) -> None:
        """The construct that these ways of leaving refer to is over."""
        if self.variables.get(" left"):
            self.for_each_answer(lambda: self.get(" left") in ways and self.variables.pop(" left"))

    def block(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node.type in _COMPOUND and self._is_idle(node):
                self.set_status(None)
                self.variables.update({name: self.new_unknown(name) for name in _ASSIGNED.findall(self.source(node))})
            elif node.type in self._follow:
                self.for_each_answer(partial(self._statement, node))

    def _is_idle(self, node: Node) -> bool:
        """Whether it has no bearing on what is built. Most of a script installs packages and moves files."""
        text = self.source(node)
        is_needed = self.variables.get(" output") is not None or self._conditions or _BEARS.search(text)
        return not is_needed and not any(name in text for name in self.functions)

    def _statement(self, node: Node) -> None:
        if not self.get(" left"):
            self.place = len(self.script) + node.start_byte
            self._follow[node.type](node)

    def set_status(self, succeeded: bool | None) -> None:
        """None for a command whose result is unknown. It is taken to succeed, unless an `if` asks."""
        self.variables[" status"] = "assumed" if succeeded is None else "0" if succeeded else "1"

    @contextmanager
    def subshell(self) -> Iterator[None]:
        before, exported = dict(self.variables), set(self.exported)
        try:
            yield
            kept = {name: value for name, value in self.variables.items() if name.startswith(_SURVIVING)}
            self.variables = before | kept
        finally:
            self.exported = exported

    def captured(self, action: Callable[[], object]) -> str:
        """What it prints."""
        outer, self.variables[" output"] = self.variables.get(" output"), ""
        action()
        output = self.get(" output")
        self.variables[" output"] = outer
        return output if isinstance(output, str) else self.new_unknown()

    def print(self, text: str) -> None:
        if self.variables.get(" output") is not None:
            self.variables[" output"] = joined([self.text(" output"), text])

    def capture(self, node: Node) -> str:
        with self.subshell():
            output = self.captured(lambda: self.block(node.named_children))
        stripped: str = traced(output.rstrip("\n"), output)
        return stripped

    def assign(self, node: Node) -> str:
        target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        name, bracket, _ = self.source(target).partition("[") if target else ("_", "", "")
        appends = any(child.type == "+=" for child in node.children)
        self.set_status(True)
        # A file that sets PyTorch's list without exporting it is sourced by something that does.
        self.exported.update([name] * (name == "TORCH_CUDA_ARCH_LIST"))
        if value and value.type == "array":
            old = self.get(name) if appends else ()
            items = tuple(
                field for item in value.named_children if item.type != "comment" for field in self.fields(item)
            )
            self.variables[name] = (*([old] if isinstance(old, str) else old or ()), *items)
        elif bracket:
            self.variables[name] = self.new_unknown(name)
        else:
            self.variables[name] = joined([self.text(name) if appends else "", self.word(value)])
        return name

    def _declare(self, node: Node) -> None:
        exports = bool(re.match(r"export|\w+ -\w*x", self.source(node)))
        for child in node.named_children:
            if child.type == "variable_assignment":
                name = self.assign(child)
            else:
                word = self.word(child)
                name, equals, value = word.partition("=")
                self.variables.update({name: traced(value, word)} if equals and name.isidentifier() else {})
            self.exported.update([name] * exports)

    def _list(self, node: Node) -> None:
        # A long chain nests to the left.
        steps = []
        while node.type == "list":
            steps.append((any(child.type == "&&" for child in node.children), node.named_children[-1]))
            node = node.named_children[0]
        self.block([node])
        for is_and, right in reversed(steps):
            self.for_each_answer(partial(self._connect, is_and, right))

    def _connect(self, is_and: bool, right: Node) -> None:
        if (self.get(" status") != "1") == is_and:
            self.block([right])

    def _pipeline(self, node: Node) -> None:
        *feeding, last = [child for child in node.named_children if child.type != "comment"]
        with self.subshell():
            for stage in feeding:
                self.variables[" input"] = self.captured(partial(self.block, [stage]))
            self.block([last])

    def _redirected(self, node: Node) -> None:
        body = [child for child in node.named_children[:1] if not child.type.endswith("redirect")]
        redirects = [each for child in node.named_children for each in (child, *child.named_children)]
        written = [self.source(each) for each in redirects if each.type == "file_redirect"]
        self.take_input(node)
        destination = next((found[1] for text in written if (found := re.search("GITHUB_(ENV|OUTPUT)", text))), None)
        if not any(re.match(r"[1&]?>", text) for text in written) or (
            body and body[0].type == "list" and not destination
        ):
            self.block(body)
        else:
            self.for_each_answer(lambda: self.tell_github(destination, self.captured(lambda: self.block(body))))
        self.variables.pop(" input", None)

    def take_input(self, node: Node) -> None:
        for redirect in node.named_children:
            if redirect.type == "herestring_redirect":
                self.variables[" input"] = joined([self.word(redirect.named_children[-1]), "\n"])
            elif redirect.type == "heredoc_redirect":
                bodies = [child for child in redirect.named_children if child.type == "heredoc_body"]
                self.variables[" input"] = self.word(bodies[0]) if bodies else ""

    def tell_github(self, kind: str | None, text: str) -> None:
        """Lines that a workflow's step writes to $GITHUB_ENV or $GITHUB_OUTPUT."""
        for name, value in re.findall(r"^ *([\w-]+)=(.*)", text, re.MULTILINE) if kind else ():
            self.variables[f" github {kind} {name}"] = traced(value, text)

    def _negated(self, node: Node) -> None:
        self.block(node.named_children)
        self.for_each_answer(lambda: self.set_status({"0": False, "1": True}.get(self.text(" status"))))

    def _test(self, node: Node) -> None:
        if self.source(node).startswith("(("):
            return self._compound(node)
        # The grammar's precedence is not the shell's, so the words are read again in a row.
        words, waiting = [], node.children[-2:0:-1]
        while waiting:
            part = waiting.pop()
            if part.type in _TEST_PARTS:
                waiting += reversed(part.children)
            else:
                words.append(
                    self.source(part) if part.type == "regex" and "$" not in self.source(part)[:-1] else self.word(part)
                )
        return self.set_status(holds(self, words))

    def _compound(self, node: Node) -> None:
        if not self.source(node).startswith("(("):
            return self.block(node.named_children)
        result = self.arithmetic(node, node.start_byte + 2, node.end_byte - 2)
        return self.set_status(None if result is None else bool(result))

    def _if(self, node: Node, following: Sequence[Node]) -> None:
        if node.type == "else_clause":
            return self.block(node.named_children)
        then = next((child.start_byte for child in node.children if child.type == "then"), node.end_byte)
        others = [*(child for child in node.named_children if child.type in ("elif_clause", "else_clause")), *following]
        body = [child for child in node.named_children if child.start_byte > then and child not in others]
        self._condition([child for child in node.named_children if child.start_byte < then])

        def choose() -> None:
            status = self.get(" status")
            if status == "0" or (status != "1" and self.decide(self.source(node)[: then - node.start_byte])):
                self.block(body)
            elif others:
                self._if(others[0], others[1:])
            self.set_status(None)

        return self.for_each_answer(choose)

    def _condition(self, nodes: Sequence[Node]) -> None:
        self._conditions += 1
        try:
            self.block(nodes)
        finally:
            self._conditions -= 1

    def _case(self, node: Node) -> None:
        subject = self.word(node.child_by_field_name("value"))
        for item in node.named_children:
            patterns = item.children_by_field_name("value") if item.type == "case_item" else []
            if any(is_match(self, subject, self.word(pattern)) for pattern in patterns):
                self.block([child for child in item.named_children if child not in patterns])
                break
        self.set_status(None)

    def _for(self, node: Node) -> None:
        variable, values = node.child_by_field_name("variable"), node.children_by_field_name("value")
        items = [each for value in values for field in self.fields(value) for each in self.glob(field)]
        for item in items[:_MOST_ROUNDS] if values else self.get(" arguments") or ():
            self.variables[self.source(variable) if variable else "_"] = item
            self.block(node.children_by_field_name("body"))
            self.end("continue")
        self.end("break")

    def glob(self, word: str) -> list[str]:
        is_pattern = "*" in word and MARK not in word
        return (self.run.tree.glob(absolute(self.text(" folder"), word)) if is_pattern else []) or [word]

    def _while(self, node: Node) -> None:
        """One whose condition is unknown, such as that over a script's options, is not entered."""
        for _ in range(_MOST_ROUNDS):
            self._condition(node.children_by_field_name("condition"))
            if self.variables.get(" status") != ("0" if node.children[0].type == "while" else "1"):
                break
            self.block(node.children_by_field_name("body"))
            self.end("continue")
            if self.variables.get(" left"):
                break
        self.end("break")
        self.set_status(None)

    def _define(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name and body:
            self.functions[self.source(name)] = self.script, body

    def _subshell(self, node: Node) -> None:
        with self.subshell():
            self.block(node.named_children)
