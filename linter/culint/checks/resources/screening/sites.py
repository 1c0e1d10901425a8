"""The launches and opt-ins that a kernel may get to, through variables, macros, helpers and return values."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from culint.checks.resources.screening.scopes import Argument, Scope, Scopes
from culint.checks.resources.screening.texts import Use
from culint.cuda.builtin_types import builtin_named
from culint.parse.lexical import WORD
from culint.symbols.function import Function, Instantiation
from culint.symbols.symbol import Symbol, Variable

SET_ATTRIBUTE, SHARED_ATTRIBUTE = "cudaFuncSetAttribute", "cudaFuncAttributeMaxDynamicSharedMemorySize"
# Each takes a kernel, a grid, a block, the arguments and the dynamic size.
PLAIN_LAUNCHERS = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel")
CONFIGURED_LAUNCHERS = ("cudaLaunchKernelEx", "cudaLaunchKernelExC")
# The variables and parameters that one mention of a kernel is followed through.
MAX_HANDS = 64

_BRACKET = re.compile(r"[()]|(?<=\w)<(?![<=])|(?<![->])>(?![>=])")
_CALLEE = re.compile(r"(\w++)\s*+(?:<[^;]*>\s*+)?\Z")
_TARGET = re.compile(r"(\w++)(?:\s*+(?:\[[^\]]*+\]|\)\s*+\([^()]*+\)))*+\s*+(?:=(?!=)|\.\s*+(?:push|emplace|insert))")
_LAMBDA = re.compile(r"(\w++)\s*+=\s*+\[")
_BLOCK = re.compile(r"(?:[)\]]|\b(?:else|do|const|mutable))\s*+\{")
_RETURN = re.compile(r"\breturn\b")


class Form(Enum):
    CHEVRONS = auto()  # a grid, a block and perhaps a dynamic size
    STRUCTURE = auto()  # a `cudaLaunchConfig_t`
    OPT_IN = auto()  # a size


class Site(NamedTuple):
    form: Form
    arguments: list[Argument]
    explicit: list[Argument]  # those of the kernel's template
    user: Symbol  # what names the kernel


class Sites:
    """`found` is all of one kernel's sites if it `is_complete`."""

    def __init__(self, scopes: Scopes, kernel: Function) -> None:
        self._scopes = scopes
        self.found: list[Site] = []
        users = scopes.users(kernel)
        self.is_complete, self.has_common_name = users is not None, users is None
        for user in users or ():
            scope = scopes.of(user)
            for use in () if isinstance(user, Instantiation) else scope.text.uses(kernel.name):
                if use.arguments is not None or (scope.home_of(kernel.name) and not use.explicit):
                    continue  # a namesake: no kernel is called
                self._origin, self._seen = (_in(scope, use.explicit), user), {(scope, kernel.name)}
                self._follow_use(scope, use)

    def _add(self, form: Form, scope: Scope, arguments: list[str]) -> None:
        self.found.append(Site(form, _in(scope, arguments), *self._origin))

    def _follow(self, scope: Scope, name: str) -> None:
        if (scope, name) not in self._seen:
            self._seen.add((scope, name))
            self.is_complete &= len(self._seen) <= MAX_HANDS
            for use in scope.text.uses(name) if self.is_complete else ():
                self._follow_use(scope, use)

    def _follow_use(self, scope: Scope, use: Use) -> None:
        symbol, code = scope.symbol, scope.text.code
        if use.chevrons:
            self._add(Form.CHEVRONS, scope, use.chevrons[:3])
            return
        start = code.rfind(";", 0, use.start) + 1
        start = max([start, *(each.end() for each in _BLOCK.finditer(code, start, use.start))])
        before = code[start : use.start]
        for callee in _callees_around(code, start, use.start):
            if self._follow_call(scope, callee[1], scope.text.use_at(callee.start()), use.name):
                return
        for target in _TARGET.findall(before)[-1:]:
            self._follow(scope, target)
        is_returned = bool(_RETURN.search(before))
        for target in _LAMBDA.findall(code, 0, use.start)[-1:] if is_returned else ():
            self._follow(scope, target)
        if (is_returned and _may_return_code(symbol) and not scope.bound) or type(symbol) is Variable:
            for user in self._scopes.users(symbol) or ():
                self._follow(self._scopes.of(user), symbol.name)

    def _follow_call(self, scope: Scope, name: str, call: Use, kernel: str) -> bool:
        """Whether the call takes it, as opposed to giving it back like a cast."""
        given = call.arguments or []
        if name == SET_ATTRIBUTE and len(given) == 3:
            if given[1] == SHARED_ATTRIBUTE or not given[1].startswith("cudaFuncAttribute"):
                self._add(Form.OPT_IN, scope, given[2:])
        elif name in PLAIN_LAUNCHERS and len(given) >= 4:
            self._add(Form.CHEVRONS, scope, [*given[1:3], *given[4:5]])
        elif name in CONFIGURED_LAUNCHERS and given:
            self._add(Form.STRUCTURE, scope, given[:1])
        elif name in scope.text.macros or scope.home_of(name):  # a macro or a lambda
            held = [each for each in given if _holds(each, kernel)]
            for parameter, values in scope.text.passed.items():
                if parameter.endswith(f"_of_{name}") == (name in scope.text.macros) and not set(held).isdisjoint(
                    values
                ):
                    self._follow(scope, parameter)
        elif any(_holds(each, kernel) for each in (*call.explicit, *given)):
            helpers = self._scopes.callable(name, scope)
            for helper in (each for each in helpers if each.symbol is not scope.symbol):  # recursion adds no site
                inside = helper.given(_in(scope, call.explicit), _in(scope, given))
                for parameter, value in inside.bound.items():
                    if value and _holds(str(value.code), kernel):
                        self._follow(inside, parameter)
            if helpers and not any(_may_return_code(each.symbol) for each in helpers):
                return True
        return name.startswith(("cudaFunc", "cudaLaunch", "cudaOccupancy"))


def _may_return_code(function: Symbol) -> bool:
    return not any(
        builtin_named(word) or word == "cudaError_t"
        for word in function.region.declarations[function.head.start : function.offset].split()[-1:]
    )


def _holds(argument: str, name: str) -> bool:
    """The body of a lambda is searched where it stands."""
    return ";" not in argument and name in WORD.findall(argument)


def _in(scope: Scope, codes: list[str]) -> list[Argument]:
    return [Argument(each, scope) for each in codes]


def _callees_around(code: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """The names before the brackets that are still open at the end of a range, innermost first."""
    opened: list[int] = []
    for bracket in _BRACKET.finditer(code, start, end):
        if bracket[0] in "(<":
            opened.append(bracket.start())
        elif opened and (bracket[0] == ")" or code[opened[-1]] == "<"):
            while code[opened.pop()] == "<" and bracket[0] == ")" and opened:
                pass
    yield from filter(None, (_CALLEE.search(code, max(start, at - 200), at) for at in reversed(opened)))
