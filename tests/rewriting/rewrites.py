"""Ways to rewrite a project that keep its meaning. A line that has an `expect:` mark keeps the mark and its code.

Each takes the C++ files by name, the text of all other files, and a random generator. It returns the new C++ files,
which are the old ones if it does not apply.
"""

import posixpath
import re
import string

from rewriting.sources import (
    RESERVED,
    TOKEN,
    after_includes,
    functions_in,
    has_whole_arms,
    only_code,
    without_comments,
    words_in,
)

WRAPPERS, SWITCHES = 12, 5

_DECLARED = (
    r"\b(?:struct|class|using)\s+(\w+)\s*[{:=]",
    r"[\w*&>]\s+(\w+)\s*\([^;{}()]*\)\s*(?:const\s*)?\{",
    r"[;{}]\s*(?:(?:static|const|constexpr)\s+)*(?:int|bool|auto|float)\s+(\w+)\s*=",
)
_MISLEADING = "if (prop.major < 9) return; __trap(); k<<<1, 1>>>(x); } #else"
_SWITCH = """extern bool options_{0}[{1}];
#define SWITCH_{0}(condition, name, ...) [&] {{ \\
  if (condition) {{ constexpr static bool name = true; return __VA_ARGS__(); }} \\
  else {{ constexpr static bool name = false; return __VA_ARGS__(); }} }}()
"""


def _fresh(chance):
    return "zq" + "".join(chance.choices(string.ascii_lowercase.replace("s", "").replace("c", ""), k=5))


def _edited(text, edits):
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _each_file(rewrite):
    return lambda files, rest, chance: {name: rewrite(text, chance) for name, text in files.items()}


def _line_around(text, offset):
    return text[text.rfind("\n", 0, offset) + 1 : text.find("\n", offset) % (len(text) + 1)]


def _has_telling_comments(text):
    """Some comments have a meaning, which depends on the lines beside them."""
    return bool(re.search(r"(?://|/\*|\n \*).*(?:culint|\d\.\d|CUDA)", text.partition("\n")[2]))


def renaming(files, rest, chance):
    """Functions, methods, classes, aliases, macros and initialised variables."""
    everything = "\n".join(files.values())
    plain = without_comments(everything)
    if "##" in plain:
        return files
    declared = {name for form in _DECLARED for name in re.findall(form, only_code(everything))}
    macros = set(re.findall(r"(?m)^#define (\w+)", plain)) - set(re.findall(r"#ifndef (\w+)", plain))
    quoted = words_in(" ".join(re.findall(r'"[^"\n]*"|#include.*|// flags:.*', everything)))
    members = set(re.findall(r"(?:\.|->|::)\s*(\w+)", plain))
    members -= set(re.findall(r"\b(?:static|__device__|void)\b[^;{}()=]*?(\w+)\s*\(", plain))
    names = sorted((declared | macros) - RESERVED - words_in(rest) - quoted - members)
    new = {name: _fresh(chance).upper() if name in macros else _fresh(chance) for name in names if name[0] != "_"}

    def renamed(text):
        words = re.finditer(r"\b[A-Za-z_]\w*", without_comments(text))
        return _edited(text, [(*word.span(), new[word[0]]) for word in words if word[0] in new])

    return {name: renamed(text) for name, text in files.items()}


@_each_file
def comments(text, chance):
    code = only_code(text)
    spaces = (match.start() for match in re.finditer(r"(?<=\S) (?=\S)", code) if text[match.start()] == " ")
    edits = [(at, at, f" /* {_MISLEADING} */") for at in spaces if chance.random() < 0.3]
    for brace in () if _has_telling_comments(text) else re.finditer(r"\{\n", code):
        edits.append((brace.end(), brace.end(), f"  // {_MISLEADING}\n" * 40))
    return _edited(text, edits)


@_each_file
def layout(text, chance):
    """Plain lines are broken between tokens, squeezed, or joined to the next."""
    lines, code_lines = text.split("\n"), only_code(text).split("\n")
    are_plain = [line == code and '"' not in code for line, code in zip(lines, code_lines, strict=False)]
    if len(lines) != len(code_lines) or _has_telling_comments(text):
        return text
    result = ""
    for line, is_plain, is_next_plain in zip(lines, are_plain, [*are_plain[1:], False], strict=True):
        if is_plain and line.strip():
            gap = chance.choice(["\n", " ", "\t  "])
            result += gap.join(TOKEN.findall(line)) + chance.choice([" ", "\n"] if is_next_plain else ["\n"])
        else:
            result += line + "\n"
    return result


@_each_file
def attributes(text, chance):
    code, edits = only_code(text), []
    for function in functions_in(text):
        at = function.start + len(function.template)
        edits.append((at, at, chance.choice(["[[maybe_unused]] ", "__attribute__((unused)) "])))
    for local in re.finditer(r"(?<=[;{}]\n) +(?=(?:const )?(?:int|bool|auto|cudaDeviceProp) \w+ ?[=;])", code):
        edits.append((local.end(), local.end(), "[[maybe_unused]] "))
    for branch in re.finditer(r"\bif \((?:[^();]|\([^();]*\))*\) (?=\{|return)", code):
        edits.append((branch.end(), branch.end(), chance.choice(["[[likely]] ", "[[unlikely]] "])))
    return _edited(text, set(edits))


@_each_file
def aliases(text, chance):
    """Each type goes through a `using` and a `typedef`."""
    code, start, edits, lines = only_code(text), after_includes(text), [], ""
    for type_ in ("int", "float", "bool", "cudaDeviceProp") if start is not None else ():
        first, second = _fresh(chance), _fresh(chance)
        form = rf"(?<!signed )(?<!long )(?<!short )(?<!struct )(?<!operator )\b{type_}\b(?! main| long| unsigned)"
        if uses := [(*use.span(), second) for use in re.finditer(form, code)]:
            lines += f"using {first} = {type_};\ntypedef {first} {second};\n"
            edits += uses
    return _edited(text, [*edits, (start, start, lines)]) if edits else text


def namespaces(files, rest, chance):
    """Not where the project adds to a library's names, or has to be found from outside."""
    code = only_code("\n".join(files.values()))
    defined = set(re.findall(r"\b(?:namespace|struct|class)\s+(\w+)\s*[{:<]|[\w*&>]\s+(\w+)\s*\([^;{}]*\)\s*\{", code))
    is_fixed = any(name in RESERVED - {"constexpr", "if", "while", "for"} for pair in defined for name in pair)
    starts = {name: after_includes(text) for name, text in files.items()}
    if is_fixed or None in starts.values() or re.search(r"(?<![\w>])::|\boperator\s*[^\s(]|\bextern \"|\bmain\b", code):
        return files
    if any(name.endswith((".inc", ".inl")) or not has_whole_arms(text) for name, text in files.items()):
        return files
    opener = f"namespace {_fresh(chance)} {{ namespace {_fresh(chance)} {{\n"
    return {name: f"{text[: starts[name]]}{opener}{text[starts[name] :]}\n}} }}\n" for name, text in files.items()}


def _each_function(rewrite):
    """For those whose parameters can be passed on. `rewrite` gives what goes before the body, and what goes after."""

    def of_file(text, chance):
        edits = []
        for function in functions_in(text):
            head, body = text[function.start : function.body_start], text[function.body_start : function.end]
            is_plain = None not in (function.arguments, function.template_arguments) and function.name not in RESERVED
            is_unusual = re.search(r"\b(?:[A-Z_]{3,}|__grid_constant__|extern|virtual)\b", function.before + " ")
            is_marked = "expect:" in _line_around(text, function.start) + _line_around(text, function.body_start)
            if is_plain and not (is_unusual or is_marked or "grid_constant" in head or function.name in words_in(body)):
                inner = re.sub(r"\b(?:static|inline)\s+", "", function.before.replace("__global__", "__device__"))
                before, after, callee = rewrite(function, inner, _fresh(chance))
                outer = f"{head}{{ {_forwarding(function, callee)} }}"
                end = text.find("\n", function.end) % (len(text) + 1)  # a mark stays on its line
                if not only_code(text)[function.end : end].strip():
                    edits += [(function.start, function.body_start, before), (end, end, f"\n{after}\n{outer}")]
        return _edited(text, edits)

    return _each_file(of_file)


def _forwarding(function, callee):
    return f"{'' if function.is_kernel else 'return '}{callee}({function.arguments});"


@_each_function
def wrappers(function, before, name):
    def head(number):
        return f"{function.template}static {before}{name}_{number}({function.parameters}) "

    def callee(number):
        return f"{name}_{number}{function.template_arguments}"

    chain = (f"{head(n)}{{ {_forwarding(function, callee(n - 1))} }}" for n in range(1, WRAPPERS))
    return head(0), "\n".join(chain), callee(WRAPPERS - 1)


def _through_policy(function, before, name, policy):
    """A function template that calls the method of its argument."""
    own = function.template.strip().removesuffix(">") + ", " if function.template else "template <"
    call = _forwarding(function, f"Policy::{name}_go")
    user = f"{own}typename Policy> static {before}{name}_use({function.parameters}) {{ {call} }}"
    arguments = ", ".join(filter(None, (function.template_arguments[1:-1], policy + function.template_arguments)))
    return user, f"{name}_use<{arguments}>"


@_each_function
def policy_classes(function, before, name):
    user, callee = _through_policy(function, before, name, name)
    return (
        f"{function.template}struct {name} {{ static {before}{name}_go({function.parameters}) ",
        f"}};\n{user}",
        callee,
    )


@_each_function
def second_base(function, before, name):
    user, callee = _through_policy(function, before, name, name)
    derived = f"{function.template}struct {name} : {name}_first, {name}_second{function.template_arguments} {{}};"
    opener = f"{function.template}struct {name}_second {{ static {before}{name}_go({function.parameters}) "
    return opener, f"}};\nstruct {name}_first {{}};\n{derived}\n{user}", callee


def included_body(files, rest, chance):
    result = {}
    for name, text in files.items():
        edits = []
        for function in () if _has_telling_comments(text) else functions_in(text):
            body = text[function.body_start + 1 : function.end - 1]
            if body.startswith("\n") and body.endswith("\n") and "#include" not in body:
                fragment = f"{_fresh(chance)}.inc"
                result[posixpath.join(posixpath.dirname(name), fragment)] = body[1:]
                edits.append((function.body_start + 1, function.end - 1, f'\n#include "{fragment}"\n'))
        result[name] = _edited(text, edits)
    return result


@_each_file
def dispatch_macros(text, chance):
    """Each launch that is a line of its own, under switches that have no bearing on it."""
    code, start, tag, edits = only_code(text), after_includes(text), _fresh(chance), []
    for launch in re.finditer(r"(?<=[;{}]\n) *[\w:]+(?:<[^;{}\n]*>)?<<<[^;{}\n]*;.*", code):
        if start is not None and not launch[0].partition(";")[2].strip() and not _has_telling_comments(text):
            openers = "".join(f"SWITCH_{tag}(options_{tag}[{n}], {tag}_{n}, [&] {{\n" for n in range(SWITCHES))
            edits += [(launch.start(), launch.start(), openers), (launch.end(), launch.end(), "\n});" * SWITCHES)]
    return _edited(text, [*edits, (start, start, _SWITCH.format(tag, SWITCHES))]) if edits else text


def namesakes(files, rest, chance):
    """Other things of the same names, in a file that nothing includes and in a namespace that nothing opens."""
    everything = "\n".join(files.values())
    code, plain = only_code(everything), without_comments(everything)
    functions = sorted(set(re.findall(_DECLARED[1], code)) - RESERVED)
    classes = sorted(set(re.findall(r"\b(?:struct|class)\s+(\w+)\s*[{:]", code)) - RESERVED - set(functions))
    macros = set(re.findall(r"#\s*define (\w+)", plain))
    kernels = set(re.findall(r"__global__[^;{}]*?(\w+)\s*\([^()]*\)\s*\{", code))
    lines = [f"struct {name} {{ long {_fresh(chance)}; }};" for name in classes]
    for name in (each for each in functions if each not in macros and each[0] != "_"):
        is_kernel = name in kernels
        lines.append(f"{'__global__ void' if is_kernel else 'void'} {name}(long* out) {{ *out = 1; }}")
        lines.append(f"void {_fresh(chance)}(long* out) {{ {name}{'<<<1, 1>>>' * is_kernel}(out); }}")
    declarations = "\n".join(lines)
    defines = "".join(f"#define {name} 0\n" for name in sorted(macros - RESERVED) if name[0] != "_")
    if not declarations:
        return files
    beside = f"\nnamespace {_fresh(chance)} {{\n{declarations}\n}}\n"
    result = {name: text + beside * (name.endswith(".cu") and has_whole_arms(text)) for name, text in files.items()}
    return result | {"unrelated.cu": f"namespace {{\n{declarations}\n}}\n{defines}"}


REWRITES = {
    "renaming": renaming,
    "comments": comments,
    "layout": layout,
    "attributes": attributes,
    "aliases": aliases,
    "namespaces": namespaces,
    "wrappers": wrappers,
    "policy classes": policy_classes,
    "second base": second_base,
    "included body": included_body,
    "dispatch macros": dispatch_macros,
    "namesakes": namesakes,
}
