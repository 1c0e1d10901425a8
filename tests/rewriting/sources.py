"""Just enough reading of a fixture to rewrite it. It shares nothing with culint's, so it cannot share a mistake."""

import re
from typing import NamedTuple

from support import REPOSITORY

SOURCE_SUFFIXES = (".cu", ".cuh", ".cpp", ".cc", ".h", ".hpp", ".inc", ".inl")

_LITERAL = r'R"(\w*)\((?s:.*?)\)\1"|"(?:[^"\\\n]|\\(?s:.))*"|(?<!\w)\'(?:[^\'\\\n]|\\.)+\''
_COMMENT = r"//[^\n]*|/\*(?s:.*?)\*/"
_DIRECTIVE = r"^[ \t]*#(?:[^\n\\]|\\(?s:.))*"
TOKEN = re.compile(r"[\w.]*\d[\w.']*(?:[eEpP][-+]\d\w*)?|\w+|<<<|>>>|\.\.\.|->|::|\[\[|\]\]|[-+*/%&|^<>=!]+|\S")
_HEAD = re.compile(
    r"(?P<template>template\s*<[^<>{};]*>\s*)?(?P<before>(?:[\w:]+(?:<[\w\s,:*]*>)?[\s*&]+)+?)"
    r"(?P<name>\w+)\s*\((?P<parameters>[^(){};]*)\)\s*"
)
_PARAMETER = re.compile(r"\s*[\w:][\w:\s<>*&]*[\s*&](\w+)\s*")
_KEYWORDS = """alignas asm auto bool break case catch char class const constexpr continue decltype default define
    defined delete do double else enum explicit extern false final float for friend goto if inline int long main mutable
    namespace new noexcept nullptr operator override private protected public return short signed sizeof static struct
    switch template this throw true try typedef typename union unsigned using virtual void volatile while"""


def words_in(text):
    return set(re.findall(r"[A-Za-z_]\w*", text))


# What the language, the toolkit and the modelled libraries give a meaning to.
_DATA = REPOSITORY / "linter" / "culint" / "cuda"
RESERVED = words_in(_KEYWORDS).union(
    *(words_in(path.read_text()) for path in _DATA.glob("data/surface/*.json")),
    *(words_in(re.sub(_COMMENT, "", path.read_text())) for path in _DATA.glob("data/*.h")),
)


def _blank(match):
    return re.sub(r"[^\n]", " ", match[0])


def without_comments(text):
    """Literals become runs of `"`, so that each is still one thing to step over."""
    return re.sub(f"{_LITERAL}|{_COMMENT}", lambda m: _blank(m) if m[0][0] == "/" else '"' * len(m[0]), text)


def only_code(text):
    return re.sub(_DIRECTIVE, _blank, without_comments(text), flags=re.MULTILINE)


def closer(code, opener):
    depth = 0
    for brace in re.compile("[{}]").finditer(code, opener):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return len(code)


def has_whole_arms(text):
    """Whether each arm of each `#if` closes the braces that it opens."""
    code, depths = only_code(text), []
    for directive in re.finditer(r"(?m)^[ \t]*#[ \t]*(if|el|endif)", without_comments(text)):
        depth = code.count("{", 0, directive.start()) - code.count("}", 0, directive.start())
        if directive[1] != "if" and (not depths or depths.pop() != depth):
            return False
        depths += [depth] * (directive[1] != "endif")
    return code.count("{") == code.count("}")


class Function(NamedTuple):
    """A definition outside any class, whose head has nothing unusual in it."""

    start: int
    template: str
    before: str  # its specifiers and result
    name: str
    parameters: str
    body_start: int
    end: int

    @property
    def is_kernel(self):
        return "__global__" in self.before

    @property
    def arguments(self):
        """Its parameters' names, as a call passes them on. None if one has no name, or is more than a plain one."""
        return _names(self.parameters, "")

    @property
    def template_arguments(self):
        return _names(self.template.strip()[len("template") :].strip()[1:-1], "<{}>") if self.template else ""


def _names(listed, form):
    found = [_PARAMETER.fullmatch(each) for each in listed.split(",")] if listed.strip() else []
    if (
        not all(found)
        or "&&" in listed
        or any(each[1] in words_in(_KEYWORDS) for each in found)
        or (form and not found)
    ):
        return None
    return (form or "{}").format(", ".join(each[1] for each in found))


def functions_in(text):
    code, position, found = only_code(text), 0, []
    while has_whole_arms(text) and (mark := re.compile("[;{}]").search(code, position)):
        start = mark.start() - len(code[position : mark.start()].lstrip())
        position = mark.end()
        if mark[0] != "{" or code.startswith(("namespace", "extern"), start):
            continue
        position = closer(code, mark.start()) + 1
        head = _HEAD.fullmatch(code, start, mark.start())
        if head and text[start : mark.start()] == code[start : mark.start()] and "operator" not in head[0]:
            parts = head["template"] or "", head["before"], head["name"], head["parameters"]
            found.append(Function(start, *parts, mark.start(), position))
    return found


def after_includes(text):
    """The start of the first line after the last `#include` and outside any `#if`. None if there is code before it."""
    plain, depth, position = without_comments(text), 0, text.find("\n") + 1 if text.startswith("// flags:") else 0
    last = max(
        (match.start() for match in re.finditer(r"(?m)^[ \t]*#[ \t]*(?:include|pragma once)", plain)), default=-1
    )
    for directive in re.finditer(_DIRECTIVE, plain, re.MULTILINE):
        if position > last:
            break
        depth += bool(re.match(r"\s*#\s*if", directive[0])) - bool(re.match(r"\s*#\s*endif", directive[0]))
        position = position if depth else directive.end() + 1
    is_guarded = re.match(r"\s*#ifndef (\w+)\s*#define \1\s*\n", plain)
    return None if is_guarded or position <= last or only_code(text)[:position].strip() else position
