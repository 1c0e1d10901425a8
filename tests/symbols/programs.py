"""Seeded C++ programs in which each constant `answerN` tells what lookup, specialisation or layout has chosen."""

from itertools import count

SCALARS = ["char", "short", "int", "long", "float", "double", "bool", "unsigned", "long long", "unsigned char"]


class Program:
    def __init__(self, chance):
        self.chance = chance
        self.lines = []
        self.numbers = count(1)
        self.answers = count()
        self.types = list(SCALARS)

    def ask(self, expression, namespace=()):
        opened = "".join(f"namespace {name} {{ " for name in namespace)
        self.lines.append(f"{opened}constexpr long answer{next(self.answers)} = {expression};{' }' * len(namespace)}")

    def some_type(self):
        return self.chance.choice(self.types) + self.chance.choice(["", "", "", "*"])

    def text(self):
        return "\n".join(self.lines) + "\n"


def lookups(chance):
    """Namespaces, `using` of every kind, and classes with several bases. Some questions are ill-formed."""
    program = Program(chance)
    paths = [(), ("a",), ("a", "b"), ("a", "b", "c"), ("d",), ("d", "b"), ("e",)]
    program.lines += ["namespace a { namespace b { namespace c {} } } namespace d { namespace b {} } namespace e {}"]
    program.lines += ["namespace q = a::b;"]
    for path in paths:
        inside = []
        for name in "xyz":
            if chance.random() < 0.4:
                declared = f"constexpr int {name} = {next(program.numbers)};"
                forms = ["{}", "inline namespace v1 {{ {} }}", "namespace {{ {} }}"]
                inside.append(chance.choice(forms).format(declared))
        program.lines.append("".join(f"namespace {n} {{ " for n in path) + " ".join(inside) + " }" * len(path))
    for path in chance.sample(paths[1:], 2):
        opened = "::" + "::".join(chance.choice([each for each in paths[1:] if each != path]))
        program.lines.append(f"namespace {'::'.join(path)} {{ using namespace {opened}; }}")
    classes = []
    for index in range(5):
        bases = ", ".join(chance.sample(classes, chance.randint(0, min(2, len(classes)))))
        members = [f"static constexpr int {name} = {next(program.numbers)};" for name in "xyz" if chance.random() < 0.3]
        members.append(f"enum {{ e{index} = {next(program.numbers)}, after{index} }};")
        members.append(f"static constexpr int inner = {chance.choice('xyz')};")
        program.lines.append(f"struct C{index} {':' * bool(bases)} {bases} {{ {' '.join(members)} }};")
        classes.append(f"C{index}")
    for _ in range(25):
        qualifier = chance.choice(
            ["", "", "::", "a::", "b::", "a::b::", "d::", "q::", "e::", *(f"{c}::" for c in classes)]
        )
        names = [*"xyz", "inner", "after0", "e1"] if qualifier.startswith("C") else "xyz"
        program.ask(qualifier + chance.choice(names), chance.choice(paths))
    return program.text()


def specialisations(chance):
    program = Program(chance)
    program.lines += [
        "template <bool B, class T = void> struct when {};",
        "template <class T> struct when<true, T> { using type = T; };",
        "template <class T, int N = 2> struct Box {}; struct Tag {}; struct Child : Tag {}; using Other = Tag;",
        "template <class A, class B = int, int N = 0, class = void> struct Pick { static constexpr int value = 0; };",
    ]
    program.types += ["Tag", "Child", "Other", "Box<int>", "Box<Tag, 3>", "const int"]
    patterns = ["A", "A*", "const A", "Box<A>", "Box<A, N>", "int", "Tag", "float*"]
    for number in range(1, 7):
        first, second = chance.choice(patterns), chance.choice(["B", "B*", "A", "int", "Tag"])
        third = chance.choice(["N", "N", "0", "3"])
        used = " ".join((first, second, third)).replace("Box", "")
        fourth = "typename when<(sizeof(A) > 2)>::type" if "A" in used and chance.random() < 0.3 else "void"
        header = ", ".join(each for each in ("class A", "class B", "int N") if each[-1] in used)
        body = f"{{ static constexpr int value = {number}; }}"
        program.lines.append(f"template <{header}> struct Pick<{first}, {second}, {third}, {fourth}> {body};")
    overloads = ["int", "long", "float", "double", "Tag", "Child", "const int*", "int*", "void*", "char"]
    for number, parameter in enumerate(chance.sample(overloads, 4), 1):
        program.lines.append(f"constexpr int pick({parameter}) {{ return {number}; }}")
    for number, parameter in enumerate(chance.sample(["T", "T*", "Box<T>", "const T&"], chance.randint(0, 2)), 10):
        program.lines.append(f"template <class T> constexpr int pick({parameter}) {{ return {number}; }}")
    for _ in range(15):
        given = [program.some_type(), program.some_type(), chance.choice(["0", "3", "1 + 2"])]
        program.ask(f"Pick<{', '.join(given[: chance.randint(1, 3)])}>::value")
        argument = chance.choice(["1", "1L", "1.0f", "2.0", "'c'", "true", "Tag{}", "Child{}", "Box<int>{}", "(int*)0"])
        program.ask(f"pick({argument})")
    return program.text()


def layouts(chance):
    program = Program(chance)
    program.lines += ["struct Empty {}; enum class Small : char { one }; enum Plain { two };"]
    program.lines += ["template <class T, int N> struct Tile { T items[N][2]; char last; };"]
    program.types += ["Small", "Plain", "Empty"]
    structs = ["Empty"]
    for index in range(8):
        keyword = chance.choice(["struct", "struct", "struct", "union"])
        fields = []
        for number in range(chance.randint(1, 4)):
            aligned = chance.choice(["", "", "", "alignas(32) "])
            bound = chance.choice(["", "", "[3]", "[2 + 3]", "[sizeof(int)][2]"])
            fields.append(f"{aligned}{program.some_type()} f{number}{bound};")
        fields += chance.sample(["static int s;", "int m() { return 1; }", "union { int u; double v; };"], 1)
        base = f": {chance.choice(structs)}" if keyword == "struct" and chance.random() < 0.3 else ""
        aligned = chance.choice(["", "", "alignas(64)"])
        program.lines.append(f"{keyword} {aligned} S{index} {base} {{ {' '.join(fields)} }};")
        program.types += [f"S{index}", f"Tile<S{index}, {chance.randint(1, 4)}>"]
        structs += [f"S{index}"] * (keyword == "struct")
    for name in program.types[len(SCALARS) :]:
        program.ask(f"sizeof({name})")
        program.ask(f"alignof({name})")
    return program.text()
