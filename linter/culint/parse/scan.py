"""The first depth of reading: one file's bytes to its summary."""

import re
import zlib

from culint.parse.banner import has_generated_banner
from culint.parse.leads import array_bounds, version_comments
from culint.parse.lexical import (
    CHARACTER,
    COMMENT,
    CONTINUATION,
    RAW_STRING,
    REST_OF_DIRECTIVE,
    STRING,
    blank_comments,
    split_words,
)
from culint.parse.summary import TOP_LEVEL, Arm, Define, ErrorDirective, Include, Summary
from culint.source.files import SourceFile, UnreadableError

MAX_CONDITIONAL_DEPTH = 128
MAX_CHAIN_LENGTH = 1000

# Everything up to the next directive is skipped inside the regular expression, which keeps Python off the hot path.
_UP_TO_DIRECTIVE = re.compile(
    rf"""(?:[^/"'#]++|{COMMENT}|(?<!R){STRING}|{CHARACTER}|[/']|(?<!R)")*+"""
    rf"""(?:(\#)(?:[ \t]|{CONTINUATION}|/\*.*?\*/)*+(\w*+)({REST_OF_DIRECTIVE})|{RAW_STRING}|{STRING}|"|\Z)""",
    re.ASCII,
)
_MACRO_HEAD = re.compile(r"\s*([\w$]+)(?:\(([^)]*)\))?")
_HEADER_NAME = re.compile(r'\s*(?:"([^"]*)"|<([^>]*)>)')
_GUARD_TEST = re.compile(r"\s*!\s*defined\b[\s(]*(\w+)[\s)]*")
_NO_CODE = re.compile(rf"(?:\s++|{COMMENT})*+")
_CHEVRONS = re.compile("<< ?<")
_OPENERS = frozenset(("if", "ifdef", "ifndef"))
_ALTERNATIVES = frozenset(("elif", "else", "elifdef", "elifndef"))


def scan(source: SourceFile) -> Summary:
    """Raises UnreadableError if the conditionals do not balance."""
    data = source.data
    summary = Summary(
        arms=[],
        defines=[],
        includes=[],
        errors=[],
        words=b" ".join((b"", *dict.fromkeys(split_words(data)), b"")).decode(),
        digest=zlib.crc32(data) << 31 | len(data),
        generated=has_generated_banner(source.text),
        has_chevrons=_has_chevrons(source.text),
        array_bounds=array_bounds(source.text),
        version_comments=version_comments(data),
    )
    _read_directives(source, summary)
    _drop_include_guard(summary, source.text)
    return summary


def check_conditionals(source: SourceFile) -> None:
    """Raises UnreadableError where `scan` would, without the rest of its work."""
    _read_directives(source, scan(SourceFile(source.path, b"")))


def _has_chevrons(text: str) -> bool:
    """Outside comments."""
    first = _CHEVRONS.search(text)
    if first is None:
        return False
    at = first.start()
    is_plain = "/" not in text[text.rfind("\n", 0, at) + 1 : at] and text.rfind("/*", 0, at) <= text.rfind("*/", 0, at)
    return is_plain or bool(_CHEVRONS.search(blank_comments(text)))


def _read_directives(source: SourceFile, summary: Summary) -> None:
    arms = summary.arms
    current = TOP_LEVEL
    lengths: list[int] = []  # of each open chain
    for match in _UP_TO_DIRECTIVE.finditer(source.text):
        keyword, rest = match.group(2, 3)
        if not keyword:
            continue
        start, end = match.start(1), match.end()
        if keyword == "include" or keyword == "include_next":
            named = _HEADER_NAME.match(rest)
            name = (named[1] or named[2] or "") if named else ""
            if not name.isascii():
                name = name.encode("latin-1").decode("utf-8", "replace")
            summary.includes.append(Include(name, bool(named and named[2]), start, end, current))
        elif keyword == "define" or keyword == "undef":
            rest = blank_comments(rest)
            if head := _MACRO_HEAD.match(rest):
                body = rest[head.end() :].rstrip() if keyword == "define" else None
                summary.defines.append(Define(head[1], head[2], body, start, match.start(3) + head.end(), current))
        elif keyword in _OPENERS:
            lengths.append(1)
            if len(lengths) > MAX_CONDITIONAL_DEPTH:
                raise UnreadableError(f"#if is nested past the limit of {MAX_CONDITIONAL_DEPTH} levels")
            arms.append(Arm(keyword, blank_comments(rest).rstrip(), start, match.start(3), end, current, TOP_LEVEL))
            current = len(arms) - 1
        elif keyword == "endif" or keyword in _ALTERNATIVES:
            if current == TOP_LEVEL:
                raise UnreadableError(f"#{keyword} on line {source.line_of(start)} has no #if")
            arm = arms[current]
            arm.body_end = start
            if keyword == "endif":
                lengths.pop()
                while current != TOP_LEVEL:
                    arms[current].chain_end = end
                    current = arms[current].previous
                current = arm.parent
            else:
                lengths[-1] += 1
                if lengths[-1] > MAX_CHAIN_LENGTH:
                    raise UnreadableError(f"an #if has more branches than the limit of {MAX_CHAIN_LENGTH:,}")
                arms.append(
                    Arm(keyword, blank_comments(rest).rstrip(), start, match.start(3), end, arm.parent, current)
                )
                current = arm.following = len(arms) - 1
        elif keyword == "pragma":
            summary.is_guarded |= "once" in rest and blank_comments(rest).strip() == "once"
        elif keyword == "error":
            summary.errors.append(ErrorDirective(start, end, current))
    if current != TOP_LEVEL:
        raise UnreadableError(f"#{arms[current].keyword} on line {source.line_of(arms[current].start)} has no #endif")


def _is_alone_in(arm: Arm, define: Define, text: str) -> bool:
    return bool(_NO_CODE.fullmatch(text, define.body_start + len(define.body or ""), arm.body_end))


def _drop_include_guard(summary: Summary, text: str) -> None:
    """Make the contents of an include guard unconditional, as they are the first time."""
    if not summary.arms or not summary.defines:
        return
    guard, define = summary.arms[0], summary.defines[0]
    tested = _GUARD_TEST.fullmatch(guard.expression)
    if not tested or tested[1] != define.name or define.arm != 0 or guard.following != TOP_LEVEL:
        return
    is_default_value = (define.body or "").strip() not in ("", "1") or _is_alone_in(guard, define, text)
    if is_default_value or summary.arms[-1].start > guard.chain_end or summary.defines[-1].start > guard.chain_end:
        return
    del summary.arms[0]
    summary.is_guarded = True
    for arm in summary.arms:
        arm.parent = max(arm.parent - 1, TOP_LEVEL)
        arm.previous = max(arm.previous - 1, TOP_LEVEL)
        arm.following = max(arm.following - 1, TOP_LEVEL)
    directives: list[Define | Include | ErrorDirective] = [*summary.defines, *summary.includes, *summary.errors]
    for directive in directives:
        directive.arm = max(directive.arm - 1, TOP_LEVEL)
