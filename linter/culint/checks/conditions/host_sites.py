"""Finding the conditions of host code that test the GPU, or a version that is asked for at run time."""

from culint.checks.conditions.host_candidates import testing_functions
from culint.checks.conditions.measures import Axis
from culint.checks.conditions.observer import HOST_CONDITIONS, Observer, Test, Tests
from culint.checks.conditions.shapes import Shape, expression_around, shape_of
from culint.checks.conditions.sites import has_directive
from culint.checks.conditions.terms import Site, Term, built, threshold_of
from culint.cuda.configs import EVERY_GPU, Configs, union, varies_by_target, whole_rows
from culint.cuda.idioms import VERSION_GETTERS
from culint.cuda.predefined import PREDEFINED
from culint.cuda.truth import possibly
from culint.interpret.analysis import Analysis
from culint.interpret.policies.readers import Readers, is_example_or_test
from culint.interpret.policies.stores import host_policy
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.unknowns import Unknown
from culint.symbols.function import Function


def host_sites(project: Project) -> list[Site]:
    policy = host_policy(project, follows_refusals=False)
    observer = Observer(policy.readers)
    analysis = Analysis(project, policy, observer)
    for function in _starts(project, policy.readers):
        observer.start(analysis)
        for result in project.attempt(function.unit, lambda each: [analysis.generic(each)], function):
            if isinstance(result, str):
                project.leave_undecided(HOST_CONDITIONS, function.span, Unknown(result))
            else:
                project.decide(HOST_CONDITIONS, function.span)
    runs = ((unit, tests) for (_, unit), tests in observer.runs.items() if tests.anchors)
    return [site for unit, tests in runs for site in project.attempt(unit, _sites_of, unit, tests)]


def _starts(project: Project, readers: Readers) -> list[Function]:
    """The functions that get an answer about the GPU or a version, and may hand it to code of the checked files."""
    units = project.checked_and_includers
    files = union(unit.bit for unit in units)
    for unit in filter(is_example_or_test, units):
        if not readers.answers_of_product.isdisjoint(unit.words.split()):
            readers.cover(unit)
    told = {each: readers.of(each).told for unit in units for each in readers.told_in(unit)}
    for word in sorted(VERSION_GETTERS):
        for each in readers.references.of_word(word, files):
            told[each.user] = told.get(each.user, frozenset()) | {word}
    testing = (each for each in testing_functions(readers, told) if each.unit.bit & files)
    return sorted(testing, key=lambda each: (each.unit.index, each.span.start, each.offset))


def _sites_of(unit: Unit, tests: Tests) -> list[Site]:
    code, end = unit.code, 0
    found: list[Site] = []
    for anchor in sorted(tests.anchors):
        if anchor < end or code[anchor].isspace():
            continue
        start, end = expression_around(code, anchor)
        if not has_directive(unit, start, end) and (site := _site(unit, tests, start, code[start:end])):
            earlier = next((at for later, at in tests.follows.items() if start <= later < end), -1)
            site.after = next((each for each in found if 0 <= earlier - each.start < len(each.text)), None)
            found.append(site)
    return found


def _site(unit: Unit, tests: Tests, start: int, text: str) -> Site | None:
    def test_of(shape: Shape) -> Test | None:
        key = start + shape.sides.symbol_start if shape.sides else (start + shape.inner[0], start + shape.inner[1])
        return tests.by_place.get(key)

    reach = 0
    for test in filter(None, map(test_of, shape_of(text).leaves())):
        reach |= test.reach
    domain = EVERY_GPU & whole_rows(reach)
    root = built(shape_of(text), lambda shape: _leaf(shape, test_of(shape), text, domain))
    return Site("host", unit, start, text, root, domain, reach, unit.arm_at(start)) if reach else None


def _leaf(shape: Shape, test: Test | None, text: str, domain: Configs) -> Term:
    if test is None:
        return Term(shape)
    term = Term(shape, test.truth)
    # What macros alone decide has been judged without interpreting anything.
    if any(name in text[shape.inner[0] : shape.inner[1]] for name in PREDEFINED):
        return term
    term.threshold = threshold_of(shape, *test.sides, domain, None) if test.sides else None
    if possibly(test.truth.true ^ test.truth.false) & domain == domain:
        if term.threshold and term.threshold.measure:
            term.axis = term.threshold.measure.axis
        elif varies_by_target(possibly(test.truth.true), domain):
            term.axis = Axis.GPU
    return term
