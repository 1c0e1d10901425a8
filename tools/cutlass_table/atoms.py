"""Where each atom and instruction wrapper works, from the lines that it has in each configuration."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from culint.cuda.configs import DEVICE, Configs, union
from culint.cuda.cutlass import Support, without_shape
from culint.parse.lexical import STRING, WORD
from tools.cutlass_table.headers import Header, Headers

ATOM_HEADERS = re.compile(r"cute/arch/\w+_sm\d+\w*\.hpp")
INSTRUCTION_HEADERS = re.compile(r"cutlass/arch/mma_(sparse_)?sm\d+\.h")

_NOT_CODE = re.compile(rf"{STRING}|^\s*#(?:.*\\\n)*.*", re.MULTILINE)
_NAME = re.compile(r"\b(?:struct|class)\s+(\w+)\s*(?:<|:|$)|(\w+)\s*\(")
_INSTRUCTION = re.compile(r"struct(Mma|SparseMma)<gemm::GemmShape<(\d+),(\d+),(\d+)>,\d+,(?:cutlass::)?(\w+),")
_ALIAS = re.compile(r"\busing\s+(SM\d\w+)\s*=\s*(?:\w+::)*(\w+)")


class _Definition(NamedTuple):
    head: str
    header: Header
    lines: range


def either(supports: Iterable[Support]) -> Support:
    """Of things that go by one name: it works where any does, and fails where all do."""
    supports = list(supports)
    works = union(support.works for support in supports)
    failing = DEVICE & ~union(~(support.traps | support.empty | support.rejected) for support in supports)
    traps = union(support.traps for support in supports) & failing
    rejected = union(support.rejected for support in supports) & failing & ~traps
    return Support(works, traps, failing & ~traps & ~rejected, rejected)


def atoms(headers: Headers) -> dict[str, Support]:
    """CuTe's structs and functions, by their unqualified names."""
    named = defaultdict(list)
    for definition in _definitions(headers, ATOM_HEADERS):
        if match := _NAME.search(_without_template_head(definition.head)):
            named[match[1] or match[2]].append(definition)

    @cache
    def support(name: str) -> Support | None:
        found = [_own_support(definition) or forwarded(name, definition) for definition in named[name]]
        return either(filter(None, found)) if any(found) else None

    def forwarded(name: str, definition: _Definition) -> Support | None:
        """It has no PTX of its own, and hands on to or chooses among others."""
        text = " ".join(definition.header.lines[index] for index in definition.lines)
        used = set(WORD.findall(re.sub(rf"{STRING}|\w+::PREFETCH", "", text))) & named.keys() - {name, "PREFETCH"}
        found = [own for other in used if (own := either_own(other))]
        return either(found) if found else None

    @cache
    def either_own(name: str) -> Support | None:
        found = [own for definition in named[name] if (own := _own_support(definition))]
        return either(found) if found else None

    found = {name: each for name in list(named) if (each := support(name))}
    for header in headers.by_name.values():
        found |= {alias: found[name] for alias, name in _ALIAS.findall(header.text) if name in found}
    by_family = defaultdict(list)
    for name, each in found.items():
        by_family[without_shape(name)].append((name, each))
    table: dict[str, Support] = {}
    for family, members in by_family.items():
        agree = len(members) > 1 and len({each for _, each in members}) == 1
        table |= {family: members[0][1]} if agree else dict(members)
    return table


def instructions(headers: Headers) -> dict[str, Support]:
    """CUTLASS 2's `arch::Mma`, by shape, and by shape and the type of A."""
    named = defaultdict(list)
    for definition in _definitions(headers, INSTRUCTION_HEADERS):
        if match := _INSTRUCTION.search("".join(definition.head.split())):
            _, m, n, k, element = match.groups()
            # One without tensor-core PTX is plain C++.
            support = _own_support(definition) or Support(DEVICE, 0, 0, 0)
            named[f"{m}x{n}x{k}"].append(support)
            named[f"{m}x{n}x{k} {element}"].append(support)
    return {name: either(supports) for name, supports in named.items()}


@cache
def _own_support(definition: _Definition) -> Support | None:
    """None unless it has PTX that some target lacks."""
    header = definition.header
    has_ptx = works = traps = 0
    for index in definition.lines:
        present = header.branch_of[index].present & DEVICE
        if header.traps_at(index):
            traps |= present
        elif (accepted := header.accepted_at(index)) is not None:
            has_ptx |= present
            works |= present & accepted
    if not works:
        return None
    rest = DEVICE & ~has_ptx & ~traps
    fallback = rest & _has_statements(definition)
    return Support(works | fallback, traps & ~has_ptx, rest & ~fallback, has_ptx & ~works)


def _has_statements(definition: _Definition) -> Configs:
    lines, branch_of = definition.header.lines, definition.header.branch_of
    is_statement = re.compile(r"(?!\s*(using|static_assert|CUTE_STATIC|CUTLASS_UNUSED|\};|cutlass::arch::synclog)).*;")
    return union(branch_of[index].present for index in definition.lines if is_statement.match(lines[index]))


def _definitions(headers: Headers, names: re.Pattern[str]) -> Iterator[_Definition]:
    """Whatever has braces at namespace scope."""
    for header in (header for name, header in headers.by_name.items() if names.fullmatch(name)):
        code = _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), header.text)
        depth = line = first = start = 0
        head = ""
        for mark in re.finditer(r"[{};\n]", code):
            if mark[0] == "\n":
                line += 1
                continue
            if mark[0] == "{" and (depth or "namespace" not in code[start : mark.start()]):
                head, first = (head, first) if depth else (code[start : mark.start()].strip(), line)
                depth += 1
            elif mark[0] == "}" and depth:
                depth -= 1
                if not depth:
                    yield _Definition(head, header, range(first, line + 1))
            start = mark.end()


def _without_template_head(head: str) -> str:
    """A `class` among template parameters is not the definition's."""
    while (flatter := re.sub(r"<[^<>]*>", "", head)) != head:
        head = flatter
    return head.strip()
