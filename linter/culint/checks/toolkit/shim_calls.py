"""A call that finds both a project's function and the toolkit's, and fits them equally well."""

from collections.abc import Iterator

from culint.checks.toolkit.half_names import HalfNames
from culint.checks.toolkit.half_needs import operator_of
from culint.checks.toolkit.half_tracing import HalfTracer
from culint.checks.toolkit.needs import Need, Wanted, ways_of
from culint.checks.toolkit.spans import place_of_node
from culint.checks.toolkit.surroundings import Surroundings
from culint.checks.toolkit.tracing import Tracer
from culint.cuda.configs import GRID, Configs
from culint.cuda.prototypes import ANY, HALVES
from culint.cuda.truth import Layered, possibly
from culint.interpret.analysis import semantics_of
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.source.unknowns import Kind, Unknown
from culint.symbols.compilation import Focus, Place
from culint.symbols.function import Function
from culint.symbols.lookup import lookup_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Using

MAX_USERS = 400
SHIMS = Kind("shims that a call may find ambiguous", ("shim-collision",))


def ambiguous_call(
    project: Project, shim: Function, types: tuple[str, ...], both: Layered
) -> tuple[Span | None, Configs]:
    """The first that is compiled where `both` are declared, and the configurations that it fails in."""
    semantics, halves = semantics_of(project), HALVES.intersection(each.rstrip("*") for each in types)
    is_operator = shim.name.startswith("operator")
    need = Need("", GRID & ~possibly(both), is_named=not is_operator)

    def needs(place: Place) -> Iterator[Wanted]:
        node, environment = place.node, place.environment
        if is_operator and (operator := operator_of(node)) and f"operator{operator[0]}" == shim.name:
            qualifier, arguments = None, operator[1]
        elif isinstance(node, s.Name) and node.name == shim.name and place.use and not node.local:
            qualifier, arguments = node.scope, place.use.arguments
        else:
            return
        # A qualified call finds one of them alone, unless both are global.
        if qualifier and (qualifier.name or shim.path):
            return
        scope = environment.scope._replace(owner=None)
        found = semantics.lookup.find(scope, (), shim.name, environment.root.usings)
        is_hidden = (
            environment.scope.owner and not is_operator and semantics.index.members(environment.scope.owner, shim.name)
        )
        # From inside the shim's namespace, only an argument of a global class brings the toolkit's function in.
        hides_toolkit = shim.path and scope.namespace[: len(shim.path)] == shim.path and not halves
        if shim in found and not (is_hidden or hides_toolkit or _is_out_of_sight(shim, place)):
            for way, where in ways_of(semantics, arguments, place):
                yield from [Wanted(node, need if way == types else None, where)] * (way == types or ANY in "".join(way))

    files = semantics.lookup.compiled_with(shim.unit)
    words = frozenset((shim.name,))
    tracer = Tracer(semantics, lambda _: (Focus(words), needs))
    if is_operator:
        words = frozenset().union(*(project.lasting(HalfNames).leading_to(half, files) for half in halves))
        tracer = HalfTracer(semantics, halves, possibly(both), lambda _: words, lambda: needs)
    named = dict.fromkeys(each.user for word in sorted(words) for each in references_of(project).of_word(word, files))
    surroundings = project.lasting(Surroundings)
    users = [each for each in named if isinstance(each, Function) and each.has_body]
    for user in users[:MAX_USERS]:
        for use, root, _ in tracer.reached_in(user):
            if failing := surroundings.shortfall(root, use.where, need.accepted):
                return place_of_node(semantics.codes, use.node)[0], failing
    if len(users) > MAX_USERS:
        project.leave_undecided(SHIMS, shim.span, Unknown(f"more functions may call it than the limit of {MAX_USERS}"))
    return None, 0


def _is_out_of_sight(shim: Function, place: Place) -> bool:
    """Lookup also gives what is declared further down, and what a header's includers open after including it."""
    root = place.environment.root
    user, scope, lookup = root.function, root.scope, lookup_of(shim.unit.project)
    if user and user.region is shim.region and not user.is_template:
        namesakes = (each for each in lookup.declared(shim.name, shim.unit.bit) if each.path == shim.path)
        if all(user.item.end <= each.item.start for each in namesakes):
            return True
    if not scope.unit.is_header or scope.namespace[: len(shim.path)] == shim.path:
        return False
    in_sight = lookup.declared(shim.name, shim.unit.project.includes.closure(scope.unit))
    return shim.path not in lookup.opened(scope, root.usings) and not any(type(each) is Using for each in in_sight)
