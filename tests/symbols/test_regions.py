from culint.symbols.function import Function
from culint.symbols.index import index_of
from oracles import project_of

SOURCE = """#include "top.h"
#define KERNEL(name) __global__ void name(int* a, int* b, int* c) { *a = *b + *c; }
KERNEL(made)
void written() {
#include "inside.h"
}
"""


def test_only_a_function_of_the_file_itself_holds_included_files():
    project = project_of({"a.cu": SOURCE, "top.h": "int top;\n", "inside.h": "int inside;\n"})
    functions = [each for each in index_of(project).in_file(project.unit("/project/a.cu")) if type(each) is Function]
    held = {each.name: [unit.path for unit in each.region.included_in(each.item)] for each in functions}
    assert held == {"made": [], "written": ["/project/inside.h"]}


AFTER_PRAGMAS = """#define PRAGMA(text) _Pragma(#text)
#define QUIET(warning) PRAGMA(nv_diag_suppress warning)
#define OPEN namespace inner {
QUIET(177)
#include "top.h"
QUIET(550)
OPEN
void written() {}
}
"""


def test_a_macro_for_a_pragma_is_no_part_of_the_declaration_after_it():
    project = project_of({"a.cu": AFTER_PRAGMAS, "top.h": "int top;\n"})
    [function] = index_of(project).in_file(project.unit("/project/a.cu"))
    assert (function.name, function.path, function.region.included_in(function.item)) == ("written", ("inner",), [])
