"""A project's own definitions of what the toolkit defines too, on some targets or from some release on."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from culint.checks.scope import compiled_with_checked
from culint.checks.toolkit.guarded_names import guard_of, guarded_arms
from culint.checks.toolkit.shim_calls import SHIMS, ambiguous_call
from culint.checks.toolkit.surroundings import Surroundings
from culint.cuda import surface
from culint.cuda.configs import DEVICE, GRID, NVCC, Configs, union
from culint.cuda.layouts import toolkit_type
from culint.cuda.prototypes import ANY, HALVES, Prototype, bare, prototypes
from culint.cuda.truth import by_default, possibly, surely
from culint.interpret.analysis import semantics_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols import types as t
from culint.symbols.function import Function
from culint.symbols.library_types import toolkit_name
from culint.symbols.symbol import Class, Enumerator, Symbol

# What may define a function, or a type or enumerator of the runtime's. It only spares the files that just use them.
_MAY_DEFINE_OPERATOR = re.compile(r"\boperator\s*+(?:[-+*/<>=!]{1,2}|\w++)\s*+\([^;{}#]*+\{")
_MAY_DEFINE_TYPE = re.compile(r"\b(?:struct|class|enum)\b[^;()]*?\{")
# PyTorch's extensions are compiled with these, which remove the toolkit's operators.
_NO_OPERATORS = ("__CUDA_NO_HALF_OPERATORS__", "__CUDA_NO_HALF2_OPERATORS__", "__CUDA_NO_BFLOAT16_OPERATORS__",
                 "__CUDA_NO_BFLOAT162_OPERATORS__")  # fmt: skip
# It is found before the toolkit's own, or shares its include guard.
_COPY_OF_A_HEADER = re.compile(r"\bcuda_(?:fp\d+|bf16)\.h(?:pp)?$")
_GENERATED_INCLUDER = Unknown("only source that the program generates includes the file")
_TORCH_HEADERS = ("torch/", "ATen/", "c10/")
_TYPE_HEADERS = {"__nv_fp8": "cuda_fp8.h", "__nv_fp6": "cuda_fp6.h", "__nv_fp4": "cuda_fp4.h", "CU": "cuda.h"}


class Clash(Enum):
    REDEFINITION = auto()
    RESULT = auto()
    AMBIGUITY = auto()


class Collision(NamedTuple):
    """`declared` is where the toolkit has it, and `meaningful` where its types exist."""

    shim: Symbol
    label: str
    clash: Clash
    declared: Configs
    failing: Configs
    meaningful: Configs = GRID
    rival: Prototype | None = None
    call: Span | None = None  # one that is ambiguous


def collisions(project: Project) -> Iterator[Collision]:
    return project.each(compiled_with_checked(project), _Shims(project).in_file)


@cache
def _defined_by_toolkit() -> frozenset[str]:
    return frozenset(filter(str.isidentifier, surface.owners("prototypes")))


class _Shims:
    def __init__(self, project: Project) -> None:
        self._project, self._semantics = project, semantics_of(project)
        self._surroundings = project.lasting(Surroundings)

    def in_file(self, unit: Unit) -> list[Collision]:
        if not possibly(self._project.targets.possible(unit)) & NVCC or _COPY_OF_A_HEADER.search(unit.path):
            return []
        found: list[Collision] = []
        for name in self._candidates(unit):
            for symbol in self._semantics.lookup.declared(name, unit.bit):
                if isinstance(symbol, Function):
                    found += self._of_function(symbol)
                elif isinstance(symbol, Class | Enumerator):
                    found += self._of_type(symbol)
        surroundings = self._surroundings
        is_foreign = found and (
            surroundings.is_named_for_another_platform(unit) or surroundings.is_built_with_hip(unit)
        )
        if found and surroundings.is_included_by_generated_code(unit):
            for each in found:
                self._project.leave_undecided(SHIMS, each.shim.span, _GENERATED_INCLUDER)
            return []
        if any(not each.failing & DEVICE for each in found) and surroundings.is_loaded_by_name(unit):
            found = [each for each in found if each.failing & DEVICE]
        return [] if is_foreign else found

    def _candidates(self, unit: Unit) -> list[str]:
        """Without a guard, only what the toolkit has not always had can be a shim."""
        words, is_guarded = frozenset(unit.words.split()), bool(guarded_arms(unit))
        functions = words & (_defined_by_toolkit() if is_guarded else surface.varying("prototypes"))
        names = sorted(name for name in functions if name in unit.source.text and _is_written(_may_define(name), unit))
        if "operator" in words and any("half" in word or "bfloat16" in word for word in words):
            is_defined = _is_written(_MAY_DEFINE_OPERATOR, unit)
            names += sorted(name for name in surface.owners("prototypes") if is_defined and name.startswith("operator"))
        for arm in (unit.summary.arms[index] for index in guarded_arms(unit)):
            if (listed := words & surface.entries("names").keys()) and _MAY_DEFINE_TYPE.search(
                unit.source.text, arm.body_start, arm.body_end
            ):
                names += sorted(name for name in listed if name in unit.source.text[arm.body_start : arm.body_end])
        return list(dict.fromkeys(names))

    def _of_function(self, shim: Function) -> Iterator[Collision]:
        if shim.is_template or shim.is_specialisation or shim.head.qualifier or not shim.has_body:
            return
        environment, argument = self._semantics.overloads.generic(shim).environment(), self._semantics.argument
        written = [argument(each.type, environment) if each.type else t.UNKNOWN for each in shim.parameters]
        result = argument(shim.result, environment) if shim.result else t.UNKNOWN
        for (*types, returned), where in t.combinations((*written, result)):
            parameters = tuple(map(_spelled, types))
            rivals = [
                each
                for each in prototypes(shim.name)
                if tuple(map(_by_value, each[0].parameters)) == tuple(map(_by_value, parameters))
            ]
            if not rivals or any(ANY in each for each in parameters) or self._is_switched_off(shim):
                continue
            has_half = not HALVES.isdisjoint((bare(rivals[0][0].result), *map(bare, parameters)))
            if has_half and _sees_no_header(shim.unit):
                continue
            declared = union(its for _, its in rivals)
            is_global = not shim.path and not shim.item.namespace.is_unnamed
            same = [(rival, its) for rival, its in rivals if is_global and rival.parameters == parameters]
            differs = _spelled(returned) != ANY and any(
                bare(rival.result) != bare(_spelled(returned)) for rival, _ in same
            )
            clashing = union(its for rival, its in same if rival.is_defined or differs) if same else declared
            live = shim.presence & where
            if guard_of(shim) is None and not by_default(live) & NVCC & ~declared:
                continue  # It would compile nowhere, so nvcc is not what compiles it.
            if failing := self._surroundings.shortfall(shim.unit, live, GRID & ~(clashing & NVCC)):
                label = f"`{shim.name}({', '.join(parameters)})`"
                clash = Clash.RESULT if differs else Clash.REDEFINITION if same else Clash.AMBIGUITY
                types_exist = [surface.having("names", "", bare(each).rstrip("*")) for each in parameters]
                meaningful = GRID & ~union(GRID & ~each for each in types_exist)
                collision = Collision(shim, label, clash, declared, failing, meaningful, rivals[0][0])
                yield from [collision] if same else self._if_called(collision, shim, tuple(map(bare, parameters)))

    def _if_called(self, collision: Collision, shim: Function, types: tuple[str, ...]) -> Iterator[Collision]:
        """Two functions that differ in their namespace, or in taking references, clash only where a call finds both."""
        call, failing = ambiguous_call(self._project, shim, types, surely(collision.failing))
        if call:
            yield collision._replace(call=call, failing=failing)
        elif shim.name.startswith("operator") and guard_of(shim) is not None and not HALVES.isdisjoint(types):
            yield collision

    def _is_switched_off(self, shim: Function) -> bool:
        if not shim.name.startswith("operator"):
            return False
        is_named = any(map(self._project.mentioning, _NO_OPERATORS)) or self._surroundings.build_files_match(
            "__cuda_no_|cudaextension"
        )
        is_flag = any(name in _NO_OPERATORS for name, _ in shim.unit.options.defines)
        return is_named or is_flag or self._surroundings.includes_any(shim.unit, _TORCH_HEADERS)

    def _of_type(self, shim: Symbol) -> Iterator[Collision]:
        name, declared = shim.name, surface.having("names", "", shim.name) & NVCC
        if shim.path or shim.item.namespace.is_unnamed or not shim.has_body or guard_of(shim) is None:
            return
        header = next((header for prefix, header in _TYPE_HEADERS.items() if name.startswith(prefix)), None)
        if header:
            declared &= self._included(shim.unit, header)
        elif not (name.startswith("cuda") or (toolkit_type(name) and not name.startswith(("__", "nv_")))):
            return
        if failing := self._surroundings.shortfall(shim.unit, shim.presence, GRID & ~declared):
            yield Collision(shim, f"`{name}`", Clash.REDEFINITION, surface.having("names", "", name), failing)

    def _included(self, unit: Unit, header: str) -> Configs:
        """Where a file's own `#include` brings in a header."""
        includes = (each for each in unit.summary.includes if each.name == header)
        return union(by_default(self._project.presence.of_arm(unit, each.arm)) for each in includes)


@cache
def _may_define(name: str) -> re.Pattern[str]:
    """Its head, or its name as the argument of a macro that may write one."""
    return re.compile(rf"{name}(?<!\w{name})[\s\\]*+(?:\([^;{{}}#]*+\{{{'|[,)]' * name.startswith(('__', 'atomic'))})")


def _sees_no_header(unit: Unit) -> bool:
    """Such a source is a fragment for a run-time compiler, and its half types are the project's own."""
    return not (unit.is_header or unit.summary.includes or unit.project.includes.includers(unit))


def _by_value(type_: str) -> str:
    """A value and a reference to a constant take an argument equally well."""
    return bare(type_) if type_.startswith("const ") and type_.endswith("&") else type_


def _spelled(type_: t.Argument) -> str:
    """As a prototype has it, with the qualifiers that tell two functions apart."""
    if isinstance(type_, t.Reference | t.Pointer | t.Array):
        mark = "&" if type(type_) is t.Reference else "*"
        return f"{'const ' * (type(type_.target) is t.Const)}{_spelled(t.plain(type_.target))}{mark}"
    return "void" if t.plain(type_) == t.VOID else toolkit_name(type_)


def _is_written(pattern: re.Pattern[str], unit: Unit) -> bool:
    """In the text, which has the macros' bodies, or in the code, where no comment stands between the tokens."""
    return bool(pattern.search(unit.source.text) or pattern.search(unit.code))
