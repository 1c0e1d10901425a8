"""Checking cuda/data/toolkits.json against each packaged ptxas."""

from collections.abc import Iterator

from culint.cuda.toolkits import MAX_ISA, TARGETS, Target, Version, can_compile
from tools.nvidia_packages import PACKAGED_TOOLKITS
from tools.ptx_table.matrix import ptxas


def disagreements(toolkit: Version) -> Iterator[str]:
    """Where a release's targets or newest ISA are not as the table says."""
    assembler, isa = ptxas(toolkit), MAX_ISA[toolkit]
    listed = {target for target in TARGETS if can_compile(toolkit, target)}
    for target in sorted(listed):
        if target not in assembler.targets or not assembler.assembles("ret;", isa, target):
            yield f"CUDA {toolkit} does not assemble ISA {isa} for {target}"
    for target in sorted(assembler.targets - listed):
        if assembler.assembles("ret;", isa, target):
            yield f"CUDA {toolkit} also assembles for {target}"
    for later in (Version(isa.major, isa.minor + 1), Version(isa.major + 1, 0)):
        if assembler.assembles("ret;", later, Target(80)):
            yield f"CUDA {toolkit} also accepts ISA {later}"


def verify_toolkits() -> bool:
    problems = [problem for toolkit in PACKAGED_TOOLKITS for problem in disagreements(toolkit)]
    print(*problems, f"{len(PACKAGED_TOOLKITS)} releases: {len(problems)} differences from toolkits.json", sep="\n")
    return not problems
