"""What culint says of the kernels that ptxas has labelled, and of the launches that a GPU has run."""

import re
import tempfile
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from culint.checks.launches.kernels import kernels_in
from culint.checks.resources.findings import findings
from culint.checks.resources.usage import usages_of
from culint.cuda.configs import OF_TARGET, OF_TOOLKIT, Configs
from culint.cuda.toolkits import Target, Version
from culint.cuda.truth import ALWAYS
from culint.engine.check import Request, open_workspaces
from culint.engine.settings import read_settings
from culint.interpret.analysis import semantics_of
from culint.parse.cxx import parser
from culint.parse.tokens import Token, tokenize_directive
from culint.preprocess.project import Project
from culint.symbols import types as t
from culint.symbols.code import Code
from culint.symbols.environment import Environment
from culint.symbols.lookup import EVERY_FILE
from tools.resource_trials.labelling import Kernel, Labelled
from tools.resource_trials.launches import program


def project_in(folder: Path, arch: str, toolkit: str, includes: tuple[str, ...] = ()) -> Project:
    stated = {"archs": arch, "min-cuda": toolkit, "max-cuda": toolkit, "include-dirs": [*includes], "vendored": []}
    request = Request([str(folder)], read_settings(stated, str(folder)), cache_dir=str(folder / "cache"))
    workspace = next(open_workspaces(request))
    return workspace.project(workspace.wanted)


def size_verdicts(labelled: Labelled) -> Iterator[tuple[str, str]]:
    """A kernel without static shared memory counts only if culint gives it some."""
    trial = labelled.trial
    cell = OF_TOOLKIT[Version.parse(trial.toolkit)] & OF_TARGET[Target.parse(trial.arch.replace(".", ""))]
    without = {kernel.name: kernel for kernel in labelled.kernels if not kernel.shared}
    with trial.laid_out() as folder:
        project = project_in(folder, trial.arch, trial.toolkit, trial.source.includes)
        for kernel in (*labelled.counted(), *without.values()):
            size, at_least = _size(project, kernel, cell)
            is_wrong = at_least > kernel.shared or size not in (None, kernel.shared)
            if kernel.shared or is_wrong:
                verdict = "different" if is_wrong else "unknown" if size is None else "equal"
                yield verdict, f"{trial}: {_spelled(kernel)} has {kernel.shared}, not {size or at_least}"


def _spelled(kernel: Kernel) -> str:
    arguments = ", ".join(kernel.arguments).replace("(anonymous namespace)::", "")
    return f"{kernel.name}<{arguments} >" if arguments else kernel.name


def _size(project: Project, kernel: Kernel, cell: Configs) -> tuple[int | None, int]:
    """The instance is named as ptxas names it. Overloads that the name does not tell apart must agree."""
    semantics, sizes = semantics_of(project), set[tuple[int | None, int]]()
    for definition in kernels_in(project, EVERY_FILE):
        if definition.name == kernel.name and definition.presence & cell:
            tokens: list[Token] = [
                (text, definition.span.start, None) for text, *_ in tokenize_directive(_spelled(kernel))
            ]
            named = Code(definition.unit, ALWAYS, tokens, parser.TYPE).tree
            meaning = semantics.argument(named, Environment(definition.scope))
            for instance, where in semantics.overloads.choose(meaning, None) if type(meaning) is t.Overloads else ():
                if where & cell and instance.function.has_body:
                    shared = usages_of(project).of([instance]).shared
                    sizes |= {(total.size, total.at_least) for total, passes in shared.items() if passes & cell}
    return sizes.pop() if len(sizes) == 1 else (None, 0)


def launch_verdicts(seed: int, output: str) -> Iterator[tuple[str, str]]:
    """A case counts as refused by culint if a finding stands in its launcher or its kernel."""
    is_refused = [line.split()[1] == "refused" for line in output.splitlines()]
    text = program(seed, len(is_refused))
    starts = [match.start() for match in re.finditer(r"__global__ void .*kernel\d+\(", text)]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "launches.cu").write_text(text)
        project = project_in(Path(scratch), "9.0", "13.0")
        found = [*findings(project, "shared memory"), *findings(project, "bounds"), *findings(project, "features")]
    messages = {bisect_right(starts, each.primary.span.start) - 1: each.message for each in found}
    for number, refused in enumerate(is_refused):
        verdicts = ("false alarm", "both refuse") if number in messages else ("both run", "missed")
        yield verdicts[refused], f"case{number} {messages.get(number, '')}"
