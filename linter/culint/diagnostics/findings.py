"""What a rule is and what it returns."""

import sys
from collections.abc import Callable, Iterable
from enum import Flag
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import Struct

from culint.cuda.configs import FUTURE, Configs, targets_in, toolkits_in
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.preprocess.project import Project

Severity: TypeAlias = Literal["error", "warning"]


class Label(Struct, frozen=True):
    span: Span
    text: str = ""


class Edit(Struct, frozen=True):
    span: Span
    replacement: bytes


class Fix(Struct, frozen=True):
    """Edits that are applied together or not at all. A fix is safe only if behaviour stays and no code is deleted."""

    title: str
    edits: tuple[Edit, ...]
    safe: bool = False


class Finding(Struct, frozen=True):
    message: str
    primary: Label
    related: tuple[Label, ...] = ()
    help: str = ""
    archs: tuple[str, ...] = ()
    toolkits: tuple[str, ...] = ()
    fix: Fix | None = None
    # Code that no supported configuration compiles, for editors to grey out.
    dead: tuple[Span, ...] = ()
    # Findings of one rule with the same cause are shown once, with a count.
    cause: Span | None = None
    # Whether that holds even for those that name other targets or toolkits, as the entries of one list do.
    is_one_edit: bool = False
    # In place of its rule's level.
    severity: Severity | None = None


Check: TypeAlias = Callable[["Project"], Iterable[Finding]]


class Needs(Flag):
    """What must be known before a rule's silence counts as proof, so that a suppression of it may be removed."""

    SOURCE = 0
    BUILD_FILES = 1  # every one could be read
    TARGETS = 2
    TOOLKITS = 4  # the oldest that is supported
    CALLERS = 8  # its findings join files that are only linked together
    EVERYTHING = 15


class Rule(Struct, frozen=True):
    name: str
    severity: Severity
    on_by_default: bool
    documentation: str
    check: Check
    needs: Needs
    # Rules that name the same analysis of calls run together, and are repeated only after an edit of what that read.
    shares: str = ""


def rule(
    severity: Severity, *, on_by_default: bool = True, needs: Needs = Needs.EVERYTHING, shares: str = ""
) -> Callable[[Check], Rule]:
    """Make a rule of a function, named after its module and documented by that module's docstring."""

    def define(check: Check) -> Rule:
        name = check.__module__.rpartition(".")[2].replace("_", "-")
        return Rule(name, severity, on_by_default, sys.modules[check.__module__].__doc__ or "", check, needs, shares)

    return define


def arch_names(failing: Configs) -> tuple[str, ...]:
    return tuple(map(str, targets_in(failing & ~FUTURE)))


def toolkit_names(failing: Configs) -> tuple[str, ...]:
    return tuple(map(str, toolkits_in(failing & ~FUTURE)))
