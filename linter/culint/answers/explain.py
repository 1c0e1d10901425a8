"""The kernels that a name or a line stands for, and the stories to tell of them."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import groupby

from msgspec import structs

from culint.answers.names import Name, path_of
from culint.answers.records import Explanation, Outlook, State
from culint.answers.states import Case, cases_from, cases_of, checked_kernels, gpus_of, with_refusals
from culint.answers.story import reason_for, story_of
from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.describing import launches_at
from culint.checks.launches.survey import Launch
from culint.checks.resources.describing import against_each_gpu
from culint.cuda.toolkits import Target
from culint.diagnostics.wording import listed
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols.function import Function
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of
from culint.symbols.symbol import Class

_MOST_SUGGESTED = 5
_MOST_CLASSES = 8


def cases_named(project: Project, name: Name) -> list[Case]:
    """A library's generic kernel goes by the class that it runs. The project is turned to the files that define it."""
    everything, lookup = project.checked_paths, lookup_of(project)
    checked = set(project.checked)
    declared = lookup.declared(name.path[-1]) if name.path[-1].isidentifier() else ()
    kernels = [
        each
        for each in declared
        if type(each) is Function and each.has_body and each.is_kernel and each.unit in checked and name.means(each)
    ]
    words = dict.fromkeys(word for word in (*name.path[-2:], *name.inner) if word.isidentifier())
    classes = [
        each
        for word in list(words)[:_MOST_CLASSES]
        for each in lookup.declared(word)
        if type(each) is Class and each.has_body and each.unit in checked
    ]
    homes = {each.unit.path for each in (*kernels, *classes)}
    if not homes:
        return []
    project.turn_to(sorted(homes), set(everything) - homes)
    cases = [
        case
        for case in cases_of(project, kernels)
        if case.kernel in kernels or name.means(case.kernel) or lookup.class_of(case.kernel) in classes
    ]
    project.turn_to(everything, ())
    narrowed = [
        _as_instance(structs.replace(case, launches=launches))
        for case in cases
        if (launches := [each for each in case.launches if name.allows(each.route.kernel.name)])
    ]
    return narrowed if name.arguments and narrowed else cases


def near_names(project: Project, name: Name) -> list[str]:
    """Kernels whose names are spelled much like this one, hold it, or are launched by the function of this name."""
    word, kernels = name.path[-1], checked_kernels(project)
    if exact := ["::".join(path_of(each)) for each in kernels if each.name == word]:
        return sorted(set(exact))[:_MOST_SUGGESTED]
    names = sorted({each.name for each in kernels})
    hosts = (each for each in lookup_of(project).declared(word) if each.has_body) if word.isidentifier() else ()
    launched = [each for host in hosts for each in names if each in host.words]
    holding = sorted((each for each in names if word.lower() in each.lower()), key=len)
    return [*dict.fromkeys((*launched, *get_close_matches(word, names, cutoff=0.75), *holding))][:_MOST_SUGGESTED]


def cases_at(unit: Unit, start: int, end: int) -> list[Case]:
    """Those launched in a range of a checked file, or else those of the kernel or method around it."""
    if launches := launches_at(unit, start, end):
        return cases_launched(unit.project, launches)
    index = index_of(unit.project)
    around = [*dict.fromkeys(each for at in (start, end - 1) for each in index.functions_at(unit, at))]
    return cases_around(unit.project, around) if around else []


def cases_launched(project: Project, launches: Sequence[Launch]) -> list[Case]:
    by_kernel: dict[Function, list[Launch]] = {}
    for launch in launches:
        by_kernel.setdefault(launch.route.kernel.definition, []).append(launch)
    cases = [_as_instance(case) for own in by_kernel.values() for case in cases_from(own, Behaviour())]
    places = {each.route.event.span for each in launches}
    for case in with_refusals(project, cases):
        case.refusals = [each for each in case.refusals if places & {each.launch.route.event.span, each.then_launched}]
    return cases


def _as_instance(case: Case) -> Case:
    names = {each.route.kernel.name for each in case.launches}
    return structs.replace(case, name=names.pop()) if len(names) == 1 and case.kernel.is_kernel else case


def cases_around(project: Project, functions: Sequence[Function]) -> list[Case]:
    kernels = [each for each in functions if each.is_kernel]
    names = {each.name for each in kernels}  # its bodies for other targets too
    kernels = [each for each in checked_kernels(project) if each.name in names] if kernels else []
    places = {path_of(each) for each in functions}
    return [case for case in cases_of(project, kernels) if path_of(case.kernel) in places]


def explain(
    project: Project, cases: Sequence[Case], gpus: Sequence[Target], setting: Span | None = None
) -> Iterator[Explanation]:
    """With no GPUs given: an outlook for all, and the story of the first on which each thing goes wrong."""
    for case in sorted(cases, key=lambda each: (each.kernel.span, each.name)):
        if gpus:
            yield Explanation(
                case.kernel.span, case.name, (), tuple(story_of(project, case, gpu, setting) for gpu in gpus)
            )
            continue
        verdicts = {gpu: case.on(gpu) for gpu in gpus_of(project, [case], or_any=True)}
        outlooks = []
        for state, run in groupby(verdicts.items(), lambda item: item[1].state):
            members = tuple(gpu for gpu, _ in run)
            first = verdicts[members[0]]
            reason = "" if state is State.WORKS and not first.is_assumed else reason_for(members[0], first)
            outlooks.append(Outlook(members, first.cell, reason))
        told = {verdicts[each.gpus[0]].state: each.gpus[0] for each in reversed(outlooks)}
        wrong = sorted(gpu for state, gpu in told.items() if state.is_problem)
        chosen = wrong or ([told[State.WORKS]] if State.WORKS in told else [*verdicts][:1])
        yield Explanation(
            case.kernel.span, case.name, tuple(outlooks), tuple(story_of(project, case, gpu, setting) for gpu in chosen)
        )


def hover_statements(unit: Unit, offset: int, launches: Sequence[Launch]) -> Iterator[str]:
    """On a kernel's name, all of its explanation. On a launch, the story of each thing that goes wrong."""
    project = unit.project
    named = [
        each
        for each in index_of(project).functions_at(unit, offset)
        if each.is_kernel and each.span.start <= offset < each.span.end
    ]
    kernels = {each.span for each in named}
    for told in explain(project, cases_around(project, named) if named else cases_launched(project, launches), ()):
        for gpus, state, reason in told.outlooks if named else ():
            names = listed([str(gpu.capability) for gpu in gpus], cut_short=False)
            yield f"`{told.name}` on {names}: {state}{f' ({reason})' if reason else ''}"
        for story in (each for each in told.stories if named or each.state.is_problem):
            steps = (each for each in story.steps[1:] if each.topic != "resources" or each.span not in kernels)
            for topic, text, span in steps:
                place = span and f" ({project.relative(span.path)}:{project.files[span.path].line_of(span.start)})"
                yield f"on {story.gpu.capability}, {topic}: {text}{place or ''}"
            yield from [f"help: {story.help}"] * bool(story.help)
    for kernel in named:
        yield from against_each_gpu(project, kernel)
