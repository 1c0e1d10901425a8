"""CUTLASS's kernels in a project: who builds their types, where they are started, and what they do on each target."""

import re
from collections.abc import Iterable, Iterator

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.cutlass_types import OPERATOR_CLASSES, Requirement, namespace_of
from culint.checks.launches.lacking import ever_lacking
from culint.checks.launches.tracing import Route, is_test
from culint.cuda import cutlass
from culint.cuda.configs import DEVICE, OF_TARGET, Configs, union, whole_columns
from culint.cuda.toolkits import FUTURE_GPU
from culint.interpret.call import Call
from culint.interpret.frame import Frame
from culint.parse import syntax as s
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols import types as t
from culint.symbols.cute_layouts import parts
from culint.symbols.function import Function
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol

_MAY_START = re.compile(
    r"::\s*+(?:device\s*+(?:;|::\s*+(?!Default)\w*?(?:Gemm|Conv))|Kernel2?\s*+<|kernel_launch\b)|device_kernel\s*+<"
)


def builders_in(project: Project, units: Iterable[Unit]) -> list[Symbol]:
    """What names a tensor-core operator class, in files that may start a kernel on a target that cannot run it."""

    def own(word: str, files: int) -> list[Unit]:
        return [each for each in project.mentioning_among(word, files) if not each.is_in_template_library]

    files = union(unit.bit for unit in units)
    homes = dict.fromkeys(unit for word in OPERATOR_CLASSES for unit in own(word, files) if not is_test(unit))
    if not homes:
        return []
    starting = union(unit.bit for unit in own("cutlass", files) if _MAY_START.search(unit.source.text))
    tagged = {tag: union(unit.bit for unit in own(tag, files)) for tag in cutlass.tags()}
    at_risk = 0
    for unit in homes:
        together = lookup_of(project).compiled_with(unit)
        tags = (tag for tag, naming in tagged.items() if naming & together)
        supports = (cutlass.built_kernel(tag) or cutlass.default_kernel(tag) for tag in tags)
        failing = union(_by_target(each.traps, each) for each in supports if each)
        if together & starting and (
            ever_lacking(unit) or any(loading_of(each).on_gpus(failing) for each in project.targets.of(unit))
        ):
            at_risk |= unit.bit
    found = (each.user for word in OPERATOR_CLASSES for each in references_of(project).of_word(word, at_risk))
    return list(dict.fromkeys(found)) if at_risk else []


def modelled(project: Project, names: Iterable[str]) -> list[Symbol]:
    index = index_of(project)
    return [each for name in names for each in index.named(index.model, name, name)]


def started_object(frame: Frame, call: Call, methods: Iterable[str]) -> t.Argument | None:
    """The type of the object that a call may start, by one of some methods or as a functor."""
    callee = call.callee
    if isinstance(callee, s.Member):
        return frame.type_of(callee.owner) if call.name in methods else None
    return frame.type_of(callee) if may_be_adapter(getattr(callee, "local", None)) else None


def may_be_adapter(mention: object) -> bool:
    """Whether it is a local that is made without arguments."""
    declared = mention.declarations[0] if isinstance(mention, s.Local) and mention.declarations else None
    return declared is not None and isinstance(declared.type, s.Name) and not declared.qualifiers and not declared.value


def is_plain_adapter(type_: t.Argument) -> bool:
    """One of the classes in CUTLASS's `device` namespaces, other than those whose launch the model spells out."""
    is_modelled = type(type_) is t.ClassType and type_.symbol.is_model
    return bool(parts(type_)[0]) and not is_modelled and namespace_of(type_)[-1:] == ("device",)


def _by_target(passes: Configs, support: cutlass.Support) -> Configs:
    """Which toolkit a target needs depends on the release of CUTLASS, and only one release is measured."""
    return passes & ~whole_columns(support.works)


def limited(wrapper: Behaviour, requirement: Requirement, span: Span) -> Behaviour:
    """Where the project's wrapper lets the kernel run, it does what the table says."""
    support, running = requirement.support, DEVICE & ~wrapper.fails & ~wrapper.unknown
    if support is None:
        reason = "the architecture tag or the instruction's shape of this CUTLASS kernel is not known"
        return wrapper._replace(unknown=wrapper.unknown | running, obstacle=Unknown(reason, span=span))
    traps, empty = (_by_target(each, support) & running for each in (support.traps, support.empty))
    unknown = running & ~(support.works | support.traps | support.empty | OF_TARGET[FUTURE_GPU])
    reason = f"it is not known whether CUTLASS's `{requirement.name}` works on every target"
    return wrapper._replace(
        empty=wrapper.empty | empty,
        traps=wrapper.traps | traps,
        unknown=wrapper.unknown | unknown,
        obstacle=wrapper.obstacle if wrapper.unknown else Unknown(reason, span=span),
        tag=requirement.name,
        tag_fails=traps | empty,
    )


def place_of_tag(project: Project, route: Route, tag: str) -> Span | None:
    """A type does not remember where it was written. This is the use that the fewest names lead to from the route."""
    functions = [route.outermost, *(callee for _, callee in route.event.calls)]
    files = union(project.includes.closure(each.unit) for each in functions)
    found = references_of(project).of_word(tag, files)
    places = {each.user: each for each in reversed(found) if not each.user.is_in_template_library}
    user = next((each for each in _named_from(project, functions[::-1], files) if each in places), None)
    if user is None:
        return None
    reference = places[user]
    return user.unit.span(reference.offset, reference.offset + len(tag))


def _named_from(project: Project, functions: list[Symbol], files: int) -> Iterator[Symbol]:
    """Some functions, and then the types that they name, nearest first."""
    lookup, index, seen, pending = lookup_of(project), index_of(project), set[str](), list(functions)
    for symbol in pending:
        yield from index.with_members([symbol])
        words = sorted(word for word in symbol.words - seen if word.isidentifier())
        seen.update(words)
        declared = (each for word in words for each in lookup.declared(word, files))
        pending += filter(None, [symbol.owner])
        pending += (each for each in declared if not (isinstance(each, Function) or each.is_in_template_library))
