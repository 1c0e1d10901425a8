"""Finding the conditions of host code that test the GPU, or a version that is asked for at run time."""

from collections.abc import Iterator

from culint.checks.conditions.measures import Axis
from culint.checks.conditions.observer import Notebook, Observer, Test
from culint.checks.conditions.shapes import Shape, expression_around, shape_of
from culint.checks.conditions.starts import observe
from culint.checks.conditions.terms import Site, Term, built, threshold_of
from culint.cuda.configs import EVERY_GPU, Configs, varies_by_target, whole_rows
from culint.cuda.predefined import PREDEFINED
from culint.cuda.truth import possibly
from culint.preprocess.project import Project


def host_sites(project: Project) -> list[Site]:
    notebook = Notebook(project)
    observe(notebook)
    observers = (each for each in notebook.observers if each.anchors)
    return [site for each in observers for site in project.attempt(each.definition.unit, _sites_of, each)]


def _sites_of(observer: Observer) -> Iterator[Site]:
    unit = observer.definition.unit
    code, end = unit.outline.code, 0
    found: list[Site] = []
    for anchor in sorted(observer.anchors):
        if anchor < end or code[anchor].isspace():
            continue
        start, end = expression_around(code, anchor)
        if "#" not in unit.source.text[start:end] and (site := _site(observer, start, code[start:end])):
            earlier = next((at for later, at in observer.follows.items() if start <= later < end), -1)
            site.after = next((each for each in found if 0 <= earlier - each.start < len(each.text)), None)
            found.append(site)
    return iter(found)


def _site(observer: Observer, start: int, text: str) -> Site | None:
    def test_of(shape: Shape) -> Test | None:
        key = start + shape.sides.symbol_start if shape.sides else (start + shape.inner[0], start + shape.inner[1])
        return observer.tests.get(key)

    reach = 0
    for test in filter(None, map(test_of, shape_of(text).leaves())):
        reach |= test.reach
    domain = EVERY_GPU & whole_rows(reach)
    root = built(shape_of(text), lambda shape: _leaf(shape, test_of(shape), text, domain))
    unit = observer.definition.unit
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
