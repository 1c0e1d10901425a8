"""Lookup, the choice of specialisation and overload, and `sizeof` are libclang's, or unknown."""

import ctypes
import random

import pytest
from clang import cindex

from culint.interpret.analysis import semantics_of
from oracles import SEEDS, project_of
from symbols import programs


def parsed(text):
    return cindex.Index.create().parse("a.cpp", ["-std=c++17", "-ferror-limit=0", "-w"], [("a.cpp", text)])


def well_formed(text):
    """Without the lines that the compiler rejects, which may make it reject others."""
    while rejected := {each.location.line for each in parsed(text).diagnostics}:
        text = "".join(line for number, line in enumerate(text.splitlines(True), 1) if number not in rejected)
    return text


def compilers_answers(text):
    library = cindex.conf.lib
    library.clang_Cursor_Evaluate.argtypes, library.clang_Cursor_Evaluate.restype = [cindex.Cursor], ctypes.c_void_p
    library.clang_EvalResult_getAsInt.argtypes = [ctypes.c_void_p]
    cursors = (each for each in parsed(text).cursor.walk_preorder() if each.kind == cindex.CursorKind.VAR_DECL)
    return {
        each.spelling: library.clang_EvalResult_getAsInt(library.clang_Cursor_Evaluate(each))
        for each in cursors
        if each.spelling.startswith("answer")
    }


def our_answers(text):
    project = project_of({"a.cpp": text})
    semantics = semantics_of(project)
    return {
        each.name: semantics.constant(each.declarations[0][0].value, semantics.names.environment_of(each, None))
        for each in semantics.index.in_file(project.units[0])
        if each.name.startswith("answer")
    }


@pytest.mark.parametrize("write", [programs.lookups, programs.specialisations, programs.layouts])
@pytest.mark.parametrize("seed", SEEDS)
def test_answers_agree_and_few_are_unknown(write, seed):
    asked = known = 0
    for number in range(12):
        text = well_formed(write(random.Random(f"{seed} {number}")))
        theirs, ours = compilers_answers(text), our_answers(text)
        answered = {name: value for name, value in ours.items() if isinstance(value, int)}
        wrong = {name: (value, theirs[name]) for name, value in answered.items() if value != theirs[name]}
        assert not wrong, text
        asked, known = asked + len(theirs), known + len(answered)
    assert asked > 100
    assert known >= 0.9 * asked


@pytest.mark.parametrize(
    "text",
    [
        "template <class T> struct S { enum { n = 1 }; }; template <class T> struct S<B<T>> { enum { n = 2 }; };",
        "template <class T> struct S { enum { n = 1 }; }; template <> struct S<B<B<int>>> { enum { n = 2 }; };",
        "template <class T> struct S; template <class T, int N> struct S<T[N]> {};"
        "template <class T> struct S<B<T> > { enum { n = 2 }; };",
        "template <class T, class U = B<T>> struct S { enum { n = sizeof(U) }; };",
    ],
    ids=["two angles", "three angles", "only declared", "default argument"],
)
def test_these_specialisations_are_known(text):
    text = f"template <class T> struct B {{ T x[3]; }};\n{text}\nconstexpr int answer = S<B<B<int>>>::n;\n"
    assert our_answers(text) == compilers_answers(text)
