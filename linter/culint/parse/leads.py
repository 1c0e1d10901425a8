"""Places that a rule may want to look at, found in a few nanoseconds a byte so that most files are never read again.

Each search starts with a literal, which `re` finds at C speed. A lead may be wrong; the analyses decide.
"""

import re

from culint.parse.lexical import occurrences, split_words, words_of

_TWO_DIGIT_RELEASE = re.compile(rb"1(?<![\d._]1)[0-9](?:\.[\dxX]|(?<=[A-Za-z<=][ -]..)\b|(?<=[AaKk<]..)\b)")
_ONE_DIGIT_RELEASE = re.compile(rb"\.(?<=[ Aa<=-][789]\.)[\dxX]\b")
_BOUNDING_WORDS = frozenset(
    b"before prior below older earlier less lower until pre predate predates through up than but whereas unlike"
    b" compared fixed fixes resolved resolves solved corrected needed necessary unnecessary required once when after"
    b" soon workaround bug broken war while though although as relative longer need needs removed dropped"
    b" deleted go fix".split()
)
_ENDS_IN_BOUND = re.compile(rb"<|\.\d ?(?:to|-) ?$")
_AND_BELOW = re.compile(rb"[\d.]++- ")
_FULL_STOP = re.compile(rb"\.\s")
_NEAR = 160

# This reads the text backwards: a declaration is told from a subscript by what stands before the bracket.
_ARRAY_NAME = re.compile(
    r"\[(?<!\[\[)(?=(\s*+(?!otua\b|tsnoc\b)\w++"
    r"(?:[ \t]++(?=[\w>]|\)[^()\n]*+\(epytlced)|[ \t]*+[*&,][ \t*&]*+(?=[\w>\]]))[^;{}()\n]{0,200}+)(?!\())"
)
_TYPE_AND_NAME = re.compile(r"\s*(?:/\*.*\*/\s*|\[\[.*\]\]\s*)?(?:>|[\w:]++(?:[\s*&]|<.*>))[^\"/+|?]*")
_DIMENSIONS = re.compile(r"(?:\[(?:[^\[\];{}]|\[[^\[\];{}]*+\])++\]\s*+)++(?=[;,={]|__attribute__|[A-Z_]{4})")
_NOT_A_VARIABLE = re.compile(
    r"\bsizeof\s*(?:\.\.\.)?\((?:[^()]|\([^()]*\))*\)|(?:\w+\s*(?:<[^<>]*>\s*)?::)+\w+\b(?!\s*[(:<])|\b\d\w*|(?:\.|->)\w+"
)
_INLINE_COMMENT = re.compile(r"/\*(?:[^*\n]++|\*(?!/))*+\*/(?= )")
_ALIAS = re.compile(r"using\s++\w++\s*+=[^;\[(){}]*+(?=\[)")
_INITIALISED_CONSTANT = re.compile(r"\bconst\b[\w\s:]*$")
_NOT_AUTOMATIC = frozenset(
    ("return", "else", "delete", "new", "case", "throw", "co_return", "do", "goto", "and", "or", "not", "operator",
     "static", "extern", "constexpr", "__shared__", "__constant__", "using")
)  # fmt: skip
_FIXED_AT_COMPILE_TIME = re.compile(
    r"\bconstexpr\b[^;(){}=]*$|\bstatic\b[\w\s]*\bconst\b[\w\s]*$|\btemplate\s*<[^;(){}]*$|\benum\b[^;}]*$"
)
_DECLARATOR_END = re.compile(r"\s*(?:[;,){:>]|=(?!=))")
_TYPE_END = re.compile(r"(?:\b(?!return|else|case)\w+\s+|\w\s?[*&]\s?|> )$")
_INITIALISER = re.compile(r"\s*=([^;(){}]*);")
_LOOK_BACK = 600
_MOST_NAMES = 200


def version_comments(data: bytes) -> list[int]:
    """Offsets of numbers that could be a toolkit's, in what looks like a comment that puts a bound on them."""
    offsets = []
    for pattern in (_TWO_DIGIT_RELEASE, _ONE_DIGIT_RELEASE):
        for match in pattern.finditer(data):
            at = match.start()
            line = data[data.rfind(b"\n", max(0, at - 1000), at) + 1 or max(0, at - 1000) : at]
            if b"//" in line or data.rfind(b"/*", max(0, at - 4000), at) > data.rfind(b"*/", max(0, at - 4000), at):
                before, after = data[max(0, at - _NEAR) : at], data[at : at + _NEAR]
                near = (_FULL_STOP.split(before)[-1] + _FULL_STOP.split(after, 1)[0]).lower()
                has_sign = _ENDS_IN_BOUND.search(line[-20:]) or _AND_BELOW.match(after)
                if has_sign or not _BOUNDING_WORDS.isdisjoint(split_words(near)):
                    offsets.append(at)
    return sorted(offsets)


def array_bounds(text: str) -> list[int]:
    """Offsets of the `[` of what look like local arrays, unless the file shows the bound to be constant."""
    text = without_inline_comments(text)
    backwards = text[::-1]
    offsets = []
    constant: dict[str, bool] = {}
    for match in _ARRAY_NAME.finditer(backwards):
        at = len(text) - 1 - match.start()
        dimensions = _DIMENSIONS.match(text, at)
        if not dimensions or dimensions[0][1:-1].isdigit():
            continue
        head = match[1][::-1]
        if not _NOT_AUTOMATIC.isdisjoint(head.split()) or not _looks_like_declaration(head):
            continue
        if "//" not in head and not _is_constant(dimensions[0], text, constant):
            offsets.append(at)
    aliased = (match.end() for match in _ALIAS.finditer(text))
    return sorted([*offsets, *(at for at in aliased if not _is_constant(bound_at(text, at), text, constant))])


def _looks_like_declaration(head: str) -> bool:
    """Whether a type and a name end the text, perhaps after other declarators."""
    is_assignment = "=" in head.rpartition(",")[2]
    return not is_assignment and bool(head.strip().isidentifier() or _TYPE_AND_NAME.fullmatch(head))


def without_inline_comments(text: str) -> str:
    return _INLINE_COMMENT.sub(lambda match: " " * len(match[0]), text) if "*/ " in text else text


def bound_at(text: str, offset: int) -> str:
    """The brackets of a lead."""
    dimensions = _DIMENSIONS.match(text, offset)
    return dimensions[0] if dimensions else ""


def variables_in(expression: str, text: str) -> list[str]:
    """The names of an expression that a file does not show to be constant."""
    known: dict[str, bool] = {}
    return [name for name in _names_in(expression) if not _is_constant(name, text, known)]


def may_be_variable(name: str, text: str) -> bool:
    """Whether a file seems to declare something of that name which is not a constant."""
    return _declares_constant(name, text, {}) is False


def _names_in(expression: str) -> list[str]:
    return sorted(words_of(_NOT_A_VARIABLE.sub(" ", expression)))


def _is_constant(expression: str, text: str, known: dict[str, bool]) -> bool:
    for name in _names_in(expression):
        if name not in known:
            known[name] = False  # what a cycle sees
            known[name] = len(known) < _MOST_NAMES and bool(_declares_constant(name, text, known))
        if not known[name]:
            return False
    return True


def _declares_constant(name: str, text: str, known: dict[str, bool]) -> bool | None:
    """None if it does not declare the name at all."""
    found = None
    for at in occurrences(name, text):
        before, end = text[max(0, at - 12) : at], at + len(name)
        if before.endswith("define "):
            return _is_constant(text[end : text.find("\n", end)].partition("//")[0], text, known) or None
        if _DECLARATOR_END.match(text, end) and (_TYPE_END.search(before) or before.isspace()):
            statement = text[max(0, at - _LOOK_BACK) : at].rpartition(";")[2]
            value = _INITIALISER.match(text, end) if _INITIALISED_CONSTANT.search(statement) else None
            if _FIXED_AT_COMPILE_TIME.search(statement) or (value and _is_constant(value[1], text, known)):
                found = True
            elif before.rstrip()[-1:] not in "*&" and "//" not in statement.rpartition("\n")[2]:
                return False
    return found
