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
