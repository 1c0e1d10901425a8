"""Every fixture, rewritten in ways that keep its meaning, keeps its findings.

Each seed gives a fixture one rewrite that it has not had yet, and two at once when it has had them all:
CULINT_SEEDS=12 tries every one. CULINT_REWRITE=wrappers tries only that.
"""

import os
import random
import subprocess

import pytest

from fixture_cases import CASES, MARK, case_name, files_of, marks_in, prepared
from oracles import NVCC, SEEDS, needs
from rewriting.rewrites import REWRITES
from rewriting.sources import SOURCE_SUFFIXES
from support import lint, write

CHOSEN = [os.environ["CULINT_REWRITE"]] if os.environ.get("CULINT_REWRITE") else list(REWRITES)
# The rules that judge what a rewrite changes.
MEANS_SOMETHING_TO = {"renaming": ["misspelled-macro"]}


def rewritten(case, names, seed):
    files = files_of(case)
    sources = {name: data.decode("latin-1") for name, data in files.items() if name.endswith(SOURCE_SUFFIXES)}
    rest = "\n".join(data.decode("latin-1") for name, data in files.items() if name not in sources)
    for name in names:
        if case.parent.name not in MEANS_SOMETHING_TO.get(name, ()):
            sources = REWRITES[name](sources, rest, random.Random(f"{case_name(case)} {name} {seed}"))
    return files | {name: text.encode("latin-1") for name, text in sources.items()}


def trials(case):
    chance, files = random.Random(case_name(case)), files_of(case)
    fitting = (name for name in chance.sample(CHOSEN, len(CHOSEN)) if rewritten(case, [name], 0) != files)
    for seed in SEEDS:
        if name := next(fitting, None):
            yield [name], 0
        elif seed >= len(REWRITES):
            yield chance.choices(CHOSEN, k=2), seed


def findings_in(case, files):
    bare, flags = prepared(case, files)
    return lint(bare, *flags)


def verdicts(result):
    return sorted((each["rule"], each["severity"], each["archs"], each["toolkits"]) for each in result.findings)


@pytest.mark.parametrize("case", CASES, ids=case_name)
def test_the_findings_stay(case, tmp_path_factory):
    original, changed = files_of(case), []
    expected = verdicts(findings_in(case, original)) if marks_in(original) else []
    for names, seed in trials(case):
        files = rewritten(case, names, seed)
        result = findings_in(case, files)
        if sorted(result.places) != marks_in(files) or verdicts(result) != expected or result.json["skipped"]:
            write(folder := tmp_path_factory.mktemp("rewritten"), files)
            changed.append(f"{' and '.join(names)}: {len(result.places)} findings for {len(expected)}, see {folder}")
    assert not changed, "\n".join(changed)


def compiles(folder, files):
    write(folder, {name: MARK.sub(b"", data) for name, data in files.items()})
    sources = [name for name in files if name.endswith(".cu")]
    command = [NVCC, "-ptx", "-std=c++20", "-arch=sm_90a", "-w", *sources]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return bool(sources) and done.returncode == 0, done.stderr


@needs(NVCC)
@pytest.mark.parametrize("seed", SEEDS)
def test_nvcc_still_takes_what_it_took(seed, tmp_path):
    """Most fixtures lean on absent headers, so it looks for one that compiles, and applies every rewrite to that."""
    cases = [case for case in CASES if case.suffix == ".cu" and b"<<<" in case.read_bytes()]
    shuffled = random.Random(seed).sample(cases, len(cases))
    case = next(each for each in shuffled if compiles(tmp_path, files_of(each))[0])
    for name in CHOSEN:
        if (files := rewritten(case, [name], seed)) != files_of(case):
            is_valid, errors = compiles(tmp_path / name.replace(" ", "_"), files)
            assert is_valid, f"{case_name(case)}, {name}: {errors}"
