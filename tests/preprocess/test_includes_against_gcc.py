"""Headers that redefine each other's macros and are included many times: culint never contradicts `gcc -E`."""

import random
import re

import pytest

from culint.cuda.configs import OF_TARGET, OF_TOOLKIT
from culint.cuda.toolkits import Target, Version
from culint.cuda.truth import by_default, possibly
from oracles import SEEDS, needs, project_of, run
from support import write

pytestmark = needs("gcc")

HEADERS, PROJECTS = 6, 25
TARGETS = (75, 90)


def generated(chance):
    """Each mark tests one value of one macro."""
    marks = iter(range(10_000))

    def directives(headers, is_source):
        lines = []
        for _ in range(chance.randint(2, 9 if is_source else 4)):
            name = chance.choice("AB")
            choices = [f"#undef {name}\n#define {name} {chance.randint(1, 3)}"]
            choices += [f'#include "h{chance.randrange(headers)}.h"'] * 2 if headers else []
            line = chance.choice(choices)
            lines.append(f"#if __CUDA_ARCH__ >= 800\n{line}\n#endif" if chance.random() < 0.25 else line)
            if is_source:
                lines += (f"#if {name} == {value}\nmark_{next(marks)}\n#endif" for value in (1, 2, 3))
        return "\n".join(lines)

    files = {}
    for number in range(HEADERS):
        forms = ["#pragma once\n{}\n", f"#ifndef H{number}\n#define H{number}\n{{}}\n#endif\n", "{}\n"]
        files[f"h{number}.h"] = chance.choice(forms if number == HEADERS - 1 else forms[:2]).format(
            directives(number, is_source=False)
        )
    return files | {"main.cu": f"#undef A\n#undef B\n{directives(HEADERS, is_source=True)}\n"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_source_sees_the_definitions_that_gcc_does(tmp_path, seed):
    chance = random.Random(seed)
    decided = total = 0
    for _ in range(PROJECTS):
        files = generated(chance)
        write(tmp_path, files)
        project = project_of(files)
        unit = project.unit("/project/main.cu")
        for target in TARGETS:
            config = OF_TOOLKIT[Version(12, 4)] & OF_TARGET[Target(target)]
            kept = run(tmp_path, "gcc", "-E", "-P", "-xc++", f"-D__CUDA_ARCH__={target}0", "main.cu").split()
            for mark in re.finditer(r"mark_\d+", files["main.cu"]):
                where = project.presence.at(unit, mark.start())
                is_possible, is_sure = bool(possibly(where) & config), bool(by_default(where) & config)
                assert is_possible if mark[0] in kept else not is_sure, (target, mark[0], files)
                total += 1
                decided += is_possible == is_sure
    assert decided > 0.9 * total
