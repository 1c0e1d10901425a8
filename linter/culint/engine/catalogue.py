"""The rules that exist: one for each module of `culint_rules`."""

import os
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal, TypeAlias, cast

from msgspec import Struct, structs

import culint_rules
from culint.diagnostics.findings import Needs, Rule, Severity
from culint.engine.errors import UsageError, did_you_mean
from culint.engine.suppressions import Audit

if TYPE_CHECKING:
    from culint.engine.cache import Cache

ALL = "ALL"
AnyRule: TypeAlias = Rule | Audit
Step: TypeAlias = tuple[Literal["select", "extend-select", "ignore"], tuple[str, ...]]


class _Outline(Struct, array_like=True):
    """A rule without its check."""

    name: str
    severity: Severity
    on_by_default: bool
    documentation: str
    needs: Needs
    shares: str


_recalled: dict[str, _Outline] = {}


@cache
def rule_names() -> tuple[str, ...]:
    """Known without importing any rule."""
    names = (name for folder in culint_rules.__path__ for name in os.listdir(folder))
    modules = (name for name in names if name.endswith(".py") and name[0].isalpha())
    return tuple(sorted(name.removesuffix(".py").replace("_", "-") for name in modules))


def known_name(name: str) -> str:
    if name not in rule_names():
        raise UsageError(
            f"there is no rule `{name}`" + (did_you_mean(name, rule_names()) or "; `culint rule` lists them")
        )
    return name


@cache
def load_rule(name: str) -> AnyRule:
    if outline := _recalled.get(name):
        return Rule(check=lambda project: cast(Rule, _imported(name)).check(project), **structs.asdict(outline))
    return _imported(name)


def recall_rules(kept: "Cache") -> None:
    """From here on a rule is imported only once it runs. Importing them all takes longer than a quick check."""
    if (outlines := kept.load("rules", list[_Outline])) is None:
        rules = (rule for rule in all_rules() if isinstance(rule, Rule))
        kept.save(
            "rules", [_Outline(*(getattr(rule, field) for field in _Outline.__struct_fields__)) for rule in rules]
        )
    else:
        _recalled.update((each.name, each) for each in outlines)


def _imported(name: str) -> AnyRule:
    module = import_module("culint_rules." + known_name(name).replace("-", "_"))
    [found] = (value for value in vars(module).values() if isinstance(value, Rule | Audit) and value.name == name)
    return found


def all_rules() -> list[AnyRule]:
    return [load_rule(name) for name in rule_names()]


@cache
def selected(steps: tuple[Step, ...]) -> frozenset[str]:
    """The rules that are on after each step in turn. `select` starts afresh."""
    names: set[str] = set()
    if all(verb != "select" for verb, _ in steps):
        names = {rule.name for rule in all_rules() if rule.on_by_default}
    for verb, operands in steps:
        named: Iterable[str] = rule_names() if ALL in operands else operands
        if verb == "select":
            names.clear()
        names = names.difference(named) if verb == "ignore" else names.union(named)
    return frozenset(names)
