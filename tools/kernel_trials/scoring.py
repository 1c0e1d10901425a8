"""What culint says of the kernels that nvcc has labelled. Each instance is launched from a function of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.survey import survey_of
from culint.cuda.configs import OF_TARGET, OF_TOOLKIT
from culint.cuda.toolkits import Target, Version
from culint.preprocess.project import Project
from tools.kernel_trials.labelling import Labelled
from tools.resource_trials.scoring import project_in

# So that no one template decides the figure.
INSTANCES_OF_A_KERNEL = 10

_PROBE = "culint_probe_"
_FAILING = ("empty", "traps", "may trap")


class Comparison(NamedTuple):
    """Verdicts by target."""

    signature: str
    ptx: dict[str, str]
    culint: dict[str, str]

    @property
    def kind(self) -> str:
        """A kernel is guarded if it fails on some targets only, by either account."""
        said = [set(each.values()) for each in (self.ptx, self.culint)]
        if any(len(each) > 1 and each.intersection(_FAILING) for each in said):
            return "guarded"
        if any("absent" in each for each in said):
            return "not compiled for some"
        return "works on all" if said[0] == {"works"} else "fails on all"

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(_outcome(self.ptx[arch], said) for arch, said in self.culint.items())


def _outcome(ptx: str, culint: str) -> str:
    if culint == "unknown":
        return "unknown"
    if culint == ptx or (culint, ptx) == ("traps", "may trap"):
        return "agrees"
    return "missed" if culint == "works" else "false" if ptx == "works" else "other failure"


def name_of(signature: str) -> str:
    return re.split(r"[<(]", _spelled(signature))[0]


def _spelled(signature: str) -> str:
    return signature.removeprefix("void ").replace("(anonymous namespace)::", "")


def _chosen(labelled: Labelled) -> Iterator[str]:
    """The project's own kernels. Instances that differ in their verdicts come first."""
    source, kernels = labelled.trial.source, dict[str, dict[str, list[str]]]()
    text = b"".join(map(source.read, source.files))
    for signature, verdicts in labelled.kernels.items():
        name = name_of(signature)
        if not name.startswith(("cub::", "thrust::")) and name.rpartition("::")[2].encode() in text:
            kernels.setdefault(name, {}).setdefault(str(verdicts), []).append(signature)
    for alike in kernels.values():
        yield from [*filter(None, chain(*zip_longest(*alike.values())))][:INSTANCES_OF_A_KERNEL]


def _probe(number: int, signature: str) -> str:
    """The parameters' types choose among overloads."""
    spelled, depth, parameters = _spelled(signature), 0, [""]
    for at in reversed(range(len(spelled)) if spelled.endswith(")") else ()):
        depth += (spelled[at] in ")>") - (spelled[at] in "(<")
        if not depth:
            spelled = spelled[:at]
            break
        if depth == 1 and spelled[at] == ",":
            parameters.insert(0, "")
        elif at < len(spelled) - 1:
            parameters[0] = spelled[at] + parameters[0]
    names = {f"a{index}": each for index, each in enumerate(parameters) if each}
    declared = ", ".join(f"{type_} {name}" for name, type_ in names.items())
    return f"\nvoid {_PROBE}{number}({declared}) {{ {spelled} <<<1, 1>>>({', '.join(names)}); }}\n"


def compared(labelled: Labelled) -> Iterator[Comparison]:
    trial, signatures = labelled.trial, [*_chosen(labelled)]
    if not signatures:
        return
    with trial.laid_out() as folder:
        with (folder / trial.source.file).open("a") as source:
            source.writelines(_probe(*each) for each in enumerate(signatures))
        defines = "".join(f"#define {name} 1\n" for name in trial.defines).encode()
        (folder / trial.source.file).write_bytes(defines + (folder / trial.source.file).read_bytes())
        behaviours = _behaviours(project_in(folder, trial.arch, trial.toolkit, trial.source.includes))
    for number, signature in enumerate(signatures):
        found, ptx = behaviours.get(f"{_PROBE}{number}", []), labelled.kernels[signature]
        yield Comparison(signature, ptx, {arch: _said(found, arch, trial.toolkit) for arch in ptx})


def _behaviours(project: Project) -> dict[str, list[Behaviour]]:
    """By the function that the launch is in."""
    survey, found = survey_of(project), dict[str, list[Behaviour]]()
    for launch in survey.launches_of(survey.kernels, callers=0):
        found.setdefault(launch.route.outermost.name, []).append(launch.behaviour)
    return found


def _said(behaviours: list[Behaviour], arch: str, toolkit: str) -> str:
    """A launch that is not noted is of a kernel in which culint sees no guard."""
    cell = OF_TOOLKIT[Version.parse(toolkit)] & OF_TARGET[Target.parse(arch.replace(".", ""))]
    behaviours = [each._replace(empty=each.empty & ~each.incomplete) for each in behaviours]  # these do store
    kinds = ("empty", "traps", "absent", "unknown")
    said = {
        next((kind for kind in kinds if getattr(each, kind) & cell), "works") for each in behaviours or [Behaviour()]
    }
    return said.pop() if len(said) == 1 else "unknown"
