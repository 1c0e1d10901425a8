"""Explicit instantiations, each as a function that hands the instance to unseen code."""

from collections.abc import Iterator

from culint.cuda.truth import ALWAYS
from culint.parse.lexical import WORD
from culint.parse.outline import Function, end_of_brackets
from culint.parse.tokens import Token
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition, expanded
from culint.symbols.mentions import mentions_of

MAX_INSTANTIATIONS = 64


def explicit_instantiations(template: Definition) -> Iterator[Definition]:
    if not template.function.template_parameters or template.class_name:
        return
    project = template.unit.project
    outside = [mention for mention in mentions_of(project).of(template).mentions if mention.user is None]
    for unit, offset, _ in outside[:MAX_INSTANTIATIONS]:
        start, end = _written_around(unit, offset, template.name)
        live = project.presence.at(unit, offset)
        for where, tokens in expanded(unit, start, end, ALWAYS) or []:
            if uses := [token for name in _instances(tokens, template.name) for token in _handed_over(name)]:
                place = Function("", template.function.scope, None, start, offset, end, end, "", None, "", end, None)
                yield Definition(unit, place, [(where & live, [("{", start, None), *uses, ("}", start, None)])])


def _written_around(unit: Unit, offset: int, name: str) -> tuple[int, int]:
    """The declaration, or the use of the macro that writes it."""
    code = unit.code
    word = WORD.match(code, offset)
    if word is None or word[0] == name:
        return unit.outline.statement_around(offset)
    has_arguments = code[word.end() : word.end() + 20].lstrip().startswith("(")
    return offset, end_of_brackets(code, code.index("(", offset)) if has_arguments else word.end()


def _instances(tokens: list[Token], name: str) -> Iterator[list[Token]]:
    """Each `name<arguments>` of a declaration that starts with a bare `template`."""
    is_instantiation, start, depth = False, None, 0
    texts = ["", *(token[0] for token in tokens), ""]
    for index, (before, text, after) in enumerate(zip(texts, texts[1:], texts[2:], strict=False)):
        if text in (";", "template"):
            is_instantiation, start = text == "template" and after != "<" and before != "extern", None
        elif is_instantiation and text == name and after == "<":
            start, depth = index, 0
        elif start is not None and text.strip("<>") == "":
            depth += text.count("<") - text.count(">")
            if depth <= 0:
                yield tokens[start : index + 1]
                start = None


def _handed_over(name: list[Token]) -> list[Token]:
    at = name[0][1]
    return [("__culint_instantiate", at, None), ("(", at, None), *name, (")", at, None), (";", at, None)]
