"""`culint explain`."""

import sys
from argparse import Namespace

from culint.answers.explain import cases_at, cases_named, explain, near_names
from culint.answers.liveness import describe_line, describe_line_on
from culint.answers.names import read_name
from culint.answers.records import Explanation
from culint.cli.asking import close, gpus_from, open_line, path_and_line, request_for_toolkit
from culint.cli.main import CLEAN
from culint.cli.progress import progress_line
from culint.diagnostics.wording import listed
from culint.engine.errors import UsageError
from culint.engine.projects import Projects
from culint.output import explanation
from culint.output.terminal import Paint, printable


def run(arguments: Namespace) -> int:
    gpus, statements = gpus_from(arguments), list[str]()
    if place := path_and_line(arguments.subject):
        if arguments.paths:
            raise UsageError("give one PATH:LINE, with no other paths")
        arguments.paths = [place[0]]
    with progress_line() as progress:
        projects = Projects(request_for_toolkit(arguments), progress)
        if progress:
            progress("Following launches", 0, 0)
        if place:
            unit, start, end = open_line(projects, *place)
            statements = describe_line(unit.project, unit.path, start).split("\n")
            statements += (describe_line_on(unit, start, gpu) for gpu in gpus)
            explanations = list(
                explain(unit.project, cases_at(unit, start, end), gpus, projects.archs_setting(unit.project))
            )
        else:
            explanations = _of_name(projects, arguments)
    if arguments.layout == "json":
        sys.stdout.write(explanation.json(explanations, projects.files, statements))
    else:
        about_line = "".join(f"{printable(f'{arguments.subject}: {each}')}\n" for each in statements)
        told = explanation.text(explanations, projects.files, Paint.for_stream(sys.stdout))
        sys.stdout.write("\n".join(filter(None, (about_line, told))))
    return close(projects, CLEAN)


def _of_name(projects: Projects, arguments: Namespace) -> list[Explanation]:
    name, gpus = read_name(arguments.subject), gpus_from(arguments)
    if not name.path:
        raise UsageError(f"`{arguments.subject}` is neither a kernel's name nor PATH:LINE")
    found = projects.explanations(
        f"{name} {gpus}",
        lambda project: explain(project, cases_named(project, name), gpus, projects.archs_setting(project)),
    )
    if not found and not projects.is_incomplete:
        near = [f"`{each}`" for project in projects for each in near_names(project, name)]
        advice = f"did you mean {listed(near, conjunction='or')}?" if near else "`culint matrix` lists the kernels"
        raise UsageError(f"found no kernel named `{'::'.join(name.path)}`; {advice}")
    return found
