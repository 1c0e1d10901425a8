"""Generated conditions and macros, spread over headers, mean to culint what they mean to `gcc -E`."""

import random
import re

import pytest

from culint.cuda.configs import HOST, OF_TARGET, OF_TOOLKIT
from culint.cuda.toolkits import Target, Version
from culint.cuda.truth import possibly, surely
from culint.preprocess.variants import token_variants
from oracles import SEEDS, needs, project_of, run, words
from support import write

pytestmark = needs("gcc")

CONDITIONS = 400
PASSES = [((11, 8), None), ((11, 8), 75), ((12, 4), 86), ((12, 9), 90), ((13, 0), 103), ((13, 0), None)]
NUMBERS = words("""0 1 2 3 7 10 12 100 750 800 900 1030 12040 0x384 0X1e 01604 0b11 900u 1U 800L 12ULL 1'000 'A' '\\n'
    true false 9223372036854775807 0xffffffffffffffff""")
PREDEFINED = ["__CUDA_ARCH__"] * 3 + ["__CUDACC_VER_MAJOR__", "__CUDACC_VER_MINOR__", "CUDART_VERSION"]
OPERATORS = words("+ - * & | ^ < <= > >= == != && || and or not_eq bitand bitor xor && || >= <")
TOOLS = """#pragma once
#define CAT_(a, b) a##b
#define CAT(a, b) CAT_(a, b)
#define JOIN(a, b) a##b
#define FIRST(a, ...) a
#define SECOND(a, b, ...) b
#define APPLY(f, ...) f(__VA_ARGS__)
#define SUM(a, ...) (a __VA_OPT__(+ FIRST(__VA_ARGS__)))
#define COMPARE(a, op, b) ((a) op (b))
#define BARE(a, b) a + b
#define SELF SELF + 1
#define NOTHING
"""


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = [f"M{number}" for number in range(15)]
        self.visible = []  # for each header, the macros that it has or includes

    def expression(self, names, depth, may_test=True):
        pick = self.random.choice
        if depth <= 0:
            name = pick([*names, *PREDEFINED])
            tests = [f"defined({name})", f"defined {name}"] if may_test else []
            return pick([pick(NUMBERS), pick(NUMBERS), name, name, pick(PREDEFINED), *tests])
        a, b, c = (self.expression(names, depth - pick([1, 1, 2, 3]), may_test) for _ in range(3))
        x, y = (self.expression(names, depth - 2, may_test=False) for _ in range(2))
        plain = [f"{a} {pick(OPERATORS)} {b}", f"({a} {pick(OPERATORS)} {b})", f"({a}) {pick(OPERATORS)} ({b})"] * 4
        others = [
            f"{pick(['!', '- ', '~', '+ ', 'not ', 'compl '])}{a}",
            f"({a} ? {b} : {c})",
            f"{a} {pick('/%')} (({b}) & 127 | 1)",
            f"(({a}) {pick(['<<', '>>'])} (({b}) & 15))",
            f"{a} /* note */ {pick(OPERATORS)} \\\n {b}",
            f"COMPARE({x}, {pick(['<', '>=', '=='])}, {y})",
            f"BARE({x}, {y})",
            f"APPLY({pick(['FIRST', 'SECOND', 'BARE'])}, {x}, {y})",
            pick([f"SUM({x})", f"SUM({x}, {y}, 5)"]),
            pick(["CAT(9, 00)", "SELF", f"NOTHING {a}", f"JOIN(M, {pick(names)[1:]})" if may_test and names else "0"]),
        ]
        return pick(plain + others)

    def header(self, number):
        """It has three macros of its own. They are built from those of lower headers, so that none is huge."""
        lines = [f"#ifndef HEADER_{number}\n#define HEADER_{number}"]
        included = self.random.sample(range(number), min(number, 2))
        lines += (f'#include "h{each}.h"' for each in included)
        lower = sorted({name for each in included for name in self.visible[each]})
        own = self.names[3 * number : 3 * number + 3]
        self.visible.append(lower + own)
        for _ in range(4):
            name = self.random.choice(own)
            first, second = (f"#undef {name}\n#define {name} {self.expression(lower, 1, False)}" for _ in range(2))
            test = self.expression(lower + own, 1)
            chains = [f"#if {test}\n{first}\n#endif", f"#if {test}\n{first}\n#else\n{second}\n#endif"]
            lines.append(self.random.choice([first, f"#ifndef {name}\n{first}\n#endif", *chains]))
        return "\n".join([*lines, "#endif\n"])

    def files(self):
        files = {"tools.h": TOOLS + "".join(f"#undef {name}\n" for name in self.names)}
        files |= {f"h{number}.h": self.header(number) for number in range(5)}
        lines = ['#include "tools.h"']
        for number in range(CONDITIONS):
            if number % 60 == 0:
                lines.append(f'#include "h{self.random.randrange(5)}.h"')
            first, second = (self.expression(self.names, self.random.randrange(4)) for _ in range(2))
            lines.append(f"#if {first}\nkept_{number}_a\n#elif {second}\nkept_{number}_b\n#endif")
            if number % 10 == 0:
                lines.append(f"begin {self.expression(self.names, 2, may_test=False)} end")
        return files | {"main.cu": "\n".join(lines) + "\n"}


def preprocessed(folder, toolkit, number):
    major, minor = toolkit
    flags = [f"-D__CUDACC_VER_MAJOR__={major}", f"-D__CUDACC_VER_MINOR__={minor}"]
    flags += [f"-DCUDART_VERSION={major * 1000 + minor * 10}", *([f"-D__CUDA_ARCH__={number}0"] if number else [])]
    values = dict(flag[2:].split("=") for flag in flags)
    return run(folder, "gcc", "-E", "-P", "-w", "-xc++", "-std=c++20", *flags, "main.cu"), values


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_lines_are_kept_and_the_same_tokens_made(tmp_path, seed):
    files = Generator(seed).files()
    write(tmp_path, files)
    project, text = project_of(files), files["main.cu"]
    unit = project.unit("/project/main.cu")
    live = {mark[0]: project.presence.at(unit, mark.start()) for mark in re.finditer(r"kept_\w+", text)}
    uses = [use.span(1) for use in re.finditer(r"(?s)begin (.*?) end", text)]
    wrong, undecided = [], set()
    for toolkit, number in PASSES:
        config = OF_TOOLKIT[Version(*toolkit)] & (OF_TARGET[Target(number)] if number else HOST)
        output, values = preprocessed(tmp_path, toolkit, number)
        kept = set(re.findall(r"kept_\w+", output))
        for mark, where in live.items():
            if where & surely(config) not in (0, surely(config)):
                undecided.add(mark)  # a value has more alternatives than the limit
            elif bool(possibly(where) & config) != (mark in kept):
                wrong.append((toolkit, number, text[: text.index(mark)].rpartition("#if ")[2]))
        for span, expected in zip(uses, re.findall(r"(?s)begin (.*?) end", output), strict=True):
            variants = token_variants(unit, *span, surely(config))
            spelled = ["".join(values.get(token[0], token[0]) for token in tokens) for _, tokens in variants]
            assert "".join(expected.split()) in spelled
            undecided |= {span} if len(spelled) > 1 else set()
    assert wrong == []
    assert len(undecided) < len(live) / 4
