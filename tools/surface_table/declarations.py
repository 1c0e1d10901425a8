"""The names that preprocessed C++ declares at namespace scope, with signatures and the fields of C structs."""

import re
from collections import defaultdict
from typing import NamedTuple

from culint.cuda.surface_types import ANY
from tools.surface_table.plain_types import plain_type

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*(\w*)(.*)\n", re.MULTILINE)
_LITERAL = re.compile(r"""R"(\w*)\((?s:.*?)\)\1"|"(?:[^"\\\n]|\\.)*"|(?<![0-9a-fA-F])'(?:[^'\\\n]|\\.)+'""")
_DECORATION = re.compile(r"\b(?:__attribute__|__declspec|alignas|_Pragma|decltype|noexcept|throw|__asm__|asm)\s*\(")
_STOP = re.compile(r"[;{}(]")
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}
# After a brace, this shows that it closed an initialiser such as `int{3}` and not a body.
_EXPRESSION_GOES_ON = re.compile(r"\s*[,>{.?|&=<+/-]")
_NAMESPACE = re.compile(r"(inline\s+)?namespace\b\s*([\w:\s]*)$")
_CLASS = re.compile(
    r"(typedef\s+)?(struct|class|union|enum(?:\s+class|\s+struct)?)\b\s*(\w*)\s*(<.*>)?([^(=]*|\s*(?:final\s*)?:[^:].*)$",
    re.DOTALL,
)
_FUNCTION = re.compile(r"(::\s*)?(operator\s*(?:\(\)|[^\w\s(]+)|\w+)\s*(?:<[^()]*>\s*)?\(")
_POINTER_TO_FUNCTION = re.compile(r"\(\s*\*\s*(\w+)\s*\)\s*\(")
_DECLARATOR = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?::\s*\d+\s*)?$")


class Head(NamedTuple):
    """A global function's declaration, up to its body."""

    text: str
    template_parameters: set[str]
    has_body: bool


class Declarations:
    """Names are qualified, with inline namespaces left out."""

    def __init__(self, text: str) -> None:
        self.names: set[str] = set()
        self.macros: dict[str, str] = {}
        self.signatures: defaultdict[str, set[str]] = defaultdict(set)
        self.fields: dict[str, set[str]] = {}
        self.specialisations: defaultdict[str, set[str]] = defaultdict(set)
        self.heads: list[Head] = []
        self.class_bodies: dict[str, str] = {}
        self.typedefs: dict[str, str] = {}
        self._imports: list[tuple[str, str]] = []
        self._text = _without_decorations(_LITERAL.sub('""', _DIRECTIVE.sub(self._directive, text)))
        self._scope(0, "")
        self._follow_aliases()

    def _directive(self, match: re.Match[str]) -> str:
        if match[1] == "define":
            self.macros[match[2]] = match[3].strip()
        elif match[1] == "undef":
            self.macros.pop(match[2], None)
        return "\n"

    def _scope(self, position: int, prefix: str) -> int:
        """Read declarations up to the brace that closes the scope, and return the position after it."""
        text, start = self._text, position
        while stop := _STOP.search(text, position):
            position = stop.end()
            if stop[0] == "(":
                position = _after_group(text, stop.start())
                continue
            if stop[0] == "}":
                return position
            if stop[0] == "{" and not _NAMESPACE.search(text, start, stop.start()):
                end = _after_group(text, stop.start())
                if _EXPRESSION_GOES_ON.match(text, end):
                    position = end
                    continue
            head, parameters = _without_template_heads(text[start : stop.start()])
            if not prefix and "(" in head:
                self.heads.append(Head(head, parameters, stop[0] == "{"))
            if stop[0] == ";":
                self._declaration(head, parameters, prefix)
            else:
                position = self._definition(head, parameters, prefix, stop.start())
            start = position
        return len(text)

    def _definition(self, head: str, parameters: set[str], prefix: str, brace: int) -> int:
        if namespace := _NAMESPACE.search(head):
            name = "".join(namespace[2].split())
            end = self._scope(brace + 1, prefix if namespace[1] or not name else f"{prefix}{name}::")
            if end != _after_group(self._text, brace):
                raise ValueError(f"lost track of the braces in namespace {prefix}{name}")
            return end
        if head.endswith('""'):
            return self._scope(brace + 1, prefix)
        end = _after_group(self._text, brace)
        if not (match := _CLASS.match(head)):
            self._declaration(head, parameters, prefix)
            return end
        _, keyword, name, arguments, bases = match.groups()
        body = self._text[brace + 1 : end - 1]
        semicolon = self._text.index(";", end)
        own_names = [name] if name and not arguments and not bases.startswith("::") else []
        own_names += re.findall(r"(?<![*\w])\w+", self._text[end:semicolon].replace("* ", "*"))
        self.names.update(prefix + own for own in (*own_names, *re.findall(r"\w+", self._text[end:semicolon])))
        if arguments:
            self.specialisations[prefix + name].add("".join(arguments.partition(">")[0][1:].split()))
        elif keyword.startswith("enum"):
            scope = prefix if keyword == "enum" else f"{prefix}{name}::"
            self.names.update(scope + word for word in re.findall(r"(?:^|,)\s*([A-Za-z_]\w*)", body))
        elif prefix == "cub::" and name.startswith("Device") and not bases.strip():
            self._scope(brace + 1, f"{prefix}{name}::")  # These structs only hold static functions.
        elif not prefix and not bases.strip() and not parameters:
            self.fields.update(dict.fromkeys(own_names, _fields(body)))
            self.class_bodies[name] = body
        return semicolon + 1

    def _declaration(self, head: str, parameters: set[str], prefix: str) -> None:
        if match := re.match(r"using\s+namespace\s+([\w:\s]+)$", head):
            self._imports.append((prefix, "".join(match[1].split())))
        elif match := re.match(r"namespace\s+(\w+)\s*=([\w:\s]+)$", head):
            self._imports.append((f"{prefix}{match[1]}::", "".join(match[2].split())))
        elif (
            match := re.match(r"(?:using|concept)\s+(\w+)\s*=", head)
            or re.match(r"using\b.*?(\w+)$", head, re.S)
            or re.match(r"enum\s+(?:class\s+|struct\s+)?(\w+)\s*:[^:]", head)
        ) or (head.startswith("typedef") and (match := _POINTER_TO_FUNCTION.search(head))):
            self.names.add(prefix + match[1])
        elif not head.startswith("static_assert"):
            self._function_or_object(head, parameters, prefix)

    def _function_or_object(self, head: str, parameters: set[str], prefix: str) -> None:
        flat = head if "operator" in head else _without_angles(head)
        if (function := _FUNCTION.search(flat)) and "=" not in flat[: function.start()]:
            if not function[1]:
                name = prefix + "".join(function[2].split())
                self.names.add(name)
                listed = flat[function.end() : _after_group(flat, function.end() - 1) - 1]
                self.signatures[name].update(_signatures(listed, parameters))
            # A requires-clause puts calls ahead of the name. Too many names can only make culint quieter.
            if "requires" in flat:
                self.names.update(prefix + other[2] for other in _FUNCTION.finditer(flat))
            return
        for declarator in flat.partition("=")[0].split(","):
            if match := _DECLARATOR.search(declarator):
                self.names.add(prefix + match[1])
        if not prefix and (match := re.match(r"typedef\s+(?:struct\s+|union\s+)?(\w+)\s+(\w+)$", head)):
            self.typedefs[match[2]] = match[1]

    def _follow_aliases(self) -> None:
        for alias, name in (*self.typedefs.items(), *self.macros.items()):
            if name in self.fields:
                self.fields[alias] = self.fields[name]
        for macro, body in self.macros.items():
            self.names.add(macro)
            # `cuCtxCreate` stands for `cuCtxCreate_v4`, at times through a wrapper that picks the default stream.
            renamed = re.fullmatch(r"(?:__CUDA\w+\()?(\w+)\)?", body)
            self.signatures[macro] = set(self.signatures.get(renamed[1], ())) if renamed else set()
        for prefix, imported in self._imports * 2:
            parts = prefix.split("::")[:-1]
            sources = tuple("::".join([*parts[:depth], imported.lstrip(":"), ""]) for depth in range(len(parts) + 1))
            for source in sources:
                inside = [name.removeprefix(source) for name in self.names if name.startswith(source)]
                self.names.update(prefix + name for name in inside if name.count("::") < 2)


def _signatures(parameters: str, template_parameters: set[str]) -> list[str]:
    """`__half*, int`: each parameter's plain type, and again without each trailing one that has a default."""
    while (flatter := re.sub(r"\([^()]*\)|\{[^{}]*\}", "*?", parameters)) != parameters:
        parameters = flatter
    spelled: list[str] = []
    shorter = []
    for parameter in _without_angles(parameters).split(","):
        declared, default, _ = parameter.partition("=")
        if default:
            shorter.append(", ".join(spelled))
        if "..." in declared:
            spelled.append("...")
        elif declared.strip() not in ("", "void"):
            dependent = template_parameters.intersection(re.findall(r"\w+", declared))
            spelled.append(ANY if dependent else plain_type(re.findall(r"\w+|\S", declared)))
    return [*shorter, ", ".join(spelled)]


def _fields(body: str) -> set[str]:
    """The members of a struct. Those of a nested struct count only if it is anonymous."""
    while match := re.search(r"(?:\b(?:struct|union)\s*)?\{([^{}]*)\}(\s*;)?", body):
        body = body[: match.start()] + (f";{match[1]}" if match[2] else " ") + body[match.end() :]
    return {match[1] for member in re.split("[;,]", body) if (match := _DECLARATOR.search(member.partition("=")[0]))}


def _after_group(text: str, opening: int) -> int:
    depth = 0
    for bracket in _BRACKETS[text[opening]].finditer(text, opening):
        depth += 1 if bracket[0] == text[opening] else -1
        if not depth:
            return bracket.end()
    return len(text)


def _without_decorations(text: str) -> str:
    kept, position = [], 0
    while match := _DECORATION.search(text, position):
        kept.append(text[position : match.start()])
        position = _after_group(text, match.end() - 1)
    return re.sub(r"\[\[.*?\]\]", " ", " ".join([*kept, text[position:]]))


def _after_angles(text: str, opening: int) -> int:
    """The position after the `>` that closes a template's list, or 0 if this `<` is a comparison."""
    angles = parentheses = 0
    for mark in re.compile(r"->|<=|>=(?!=)|<<|[<>()]").finditer(text, opening):
        parentheses += (mark[0] == "(") - (mark[0] == ")")
        if not parentheses:
            angles += (mark[0] == "<") - (mark[0] == ">")
            if not angles:
                return mark.end()
    return 0


def _without_angles(text: str) -> str:
    position = 0
    while (opening := text.find("<", position)) >= 0:
        if end := _after_angles(text, opening):
            text = f"{text[:opening]} {text[end:]}"
        position = opening + 1
    return text


def _without_template_heads(head: str) -> tuple[str, set[str]]:
    """A declaration without `template <...>`, and the type parameters that those declare."""
    head = re.sub(r"^(?:\s*(?:(?:public|private|protected)\s*:|__extension__))*", "", head).strip()
    parameters: set[str] = set()
    while match := re.match(r"template\s*<", head):
        # A comparison in a default argument leaves the list open; what follows its last `>` is then the best guess.
        end = _after_angles(head, match.end() - 1) or head.rfind(">") + 1 or len(head)
        parameters.update(re.findall(r"(?:class|typename)[\s.]+(\w+)", head[:end]))
        head = head[end:].strip()
    if head.startswith("requires") and (match := re.search(r"\b(?:struct|class|using)\s+\w+", head)):
        head = head[match.start() :]
    return head, parameters
