"""The text tools with which scripts take a version or a list apart."""

import os
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from culint.buildfiles.shell.arithmetic import calculate
from culint.buildfiles.text import is_safe_match, joined, traced
from culint.buildfiles.tree import Tree, absolute
from culint.buildfiles.unknowns import MARK, check_length

# From arguments and input to output. One that raises ValueError has an unknown result.
_Utility = Callable[[list[str], str], str]


def output_of(name: str, arguments: Sequence[str], given: str | None) -> str | None:
    """None if it is unknown. `given` is the input, if that is known."""
    if name in ("echo", "printf"):
        return _echo(list(arguments)) if name == "echo" else _printf(list(arguments))
    if name not in UTILITIES or MARK in "".join(arguments):
        return None
    if name not in _WITHOUT_INPUT and (given is None or MARK in given or len(given) > 4000):
        return None
    try:
        output: str = traced(str(UTILITIES[name](list(arguments), given or "")), given, *arguments)
    except (ValueError, LookupError, re.error):
        return None
    return output


def found_files(arguments: Sequence[str], folder: str, tree: Tree) -> str | None:
    """What `find` prints for tests of names. Only sources can be found, as the tree lists nothing else."""
    line = " ".join(word for word in arguments if word not in ("-type", "f"))
    match = re.fullmatch(r"((?:[^-!(\s]\S* )+)((?:(?:! |-not )?-name \S+ ?)+)", line)
    if not match or MARK in line + folder or not re.search(r"\.(cu|cuh|cpp|cc|c|h|hpp)\b", line):
        return None
    tests = re.findall(r"(! |-not )?-name (\S+)", match[2])
    return "".join(
        os.path.join(top, path[len(absolute(folder, top)) + 1 :]) + "\n"
        for top in match[1].split()
        for path in tree.under(absolute(folder, top))
        if all(fnmatchcase(os.path.basename(path), pattern) != bool(negated) for negated, pattern in tests)
    )


def _echo(arguments: list[str]) -> str:
    option = arguments.pop(0) if arguments and re.fullmatch("-[ne]+", arguments[0]) else ""
    text = joined([joined(arguments or [""], " "), "" if "n" in option else "\n"])
    return traced(text.replace("\\n", "\n"), text) if "e" in option else text


def _printf(arguments: list[str]) -> str | None:
    if not arguments or re.search("%[^sd]|^-v", arguments[0]):
        return None
    parts = traced(re.split("%[sd]", arguments[0].replace("\\n", "\n")), arguments[0])
    values = arguments[1:]
    pieces: list[str] = []
    while not pieces or (values and len(parts) > 1):
        for part in parts[:-1]:
            pieces += [part, values.pop(0) if values else ""]
        pieces.append(parts[-1])
    return joined(pieces)


def _options(arguments: list[str], valued: str) -> tuple[dict[str, str], list[str]]:
    options, operands = {}, []
    waiting = iter(arguments)
    for word in waiting:
        if not word.startswith("-") or len(word) == 1 or word.startswith("--"):
            operands.append(word)
        for at, letter in enumerate(word[1:] if re.match("-[^-]", word) else ""):
            options[letter] = (word[at + 2 :] or next(waiting, "")) if letter in valued else ""
            if letter in valued:
                break
    return options, operands


def _by_line(change: Callable[[str], str | None], text: str) -> str:
    return "".join(f"{new}\n" for line in text.splitlines() if (new := change(line)) is not None)


def _cut(arguments: list[str], text: str) -> str:
    options, _ = _options(arguments, "dfcb")
    mark = options.get("d", "\t")

    def picked(line: str) -> str:
        if "f" in options and mark not in line:
            return line
        parts = line.split(mark) if "f" in options else list(line)
        chosen = []
        for numbers in (options.get("f") or options.get("b") or options["c"]).split(","):
            first, dash, last = numbers.partition("-")
            chosen += parts[int(first or 1) - 1 : int(last or len(parts)) if dash else int(first)]
        return (mark if "f" in options else "").join(chosen)

    return _by_line(picked, text)


def _tr(arguments: list[str], text: str) -> str:
    options, sets = _options(arguments, "")
    classes = {"[:upper:]": "A-Z", "[:lower:]": "a-z", "[:space:]": " \n", "[:digit:]": "0-9"}
    old, new, *_ = (
        re.sub(
            r"(.)-(.)", lambda m: "".join(map(chr, range(ord(m[1]), ord(m[2]) + 1))), classes.get(each, each)
        ).replace("\\n", "\n")
        for each in (*sets, "")
    )
    if options.keys() - {"d"}:
        raise ValueError
    return text.translate({ord(c): None if options else new[min(at, len(new) - 1)] for at, c in enumerate(old)})


def _pattern(written: str, line: str, *, is_extended: bool) -> str:
    if not is_extended:
        written = re.sub(r"\\?[(){}|+?]", lambda m: m[0][1:] or "\\" + m[0], written)
    for name, members in (("digit", r"\d"), ("space", r"\s"), ("alpha", "a-zA-Z")):
        written = written.replace(f"[:{name}:]", members)
    # What scripts take a version out with nests a little, and the lines are short.
    if not is_safe_match(re.sub(r"\)[+*{]", ")", written) if len(line) < 24 else written, line):
        raise ValueError
    return written


def _sed(arguments: list[str], text: str) -> str:
    options, operands = _options([word for word in arguments if word != "-e"], "")
    for script in operands:
        while script:
            match = re.match(r"\s*s(.)((?:\\.|(?!\1).)*)\1((?:\\.|(?!\1).)*)\1([gp]*)\s*(?:;|$)", script)
            if not match:
                raise ValueError
            script = script[match.end() :]
            template = re.sub(r"\\(\D)|&", lambda m: r"\g<0>" if m[0] == "&" else m[1].replace("\\", r"\\"), match[3])
            check_length(len(text) ** (1 + ("\\" in template)) * len(template) >> 6)
            lines = []
            for line in text.splitlines():
                pattern = _pattern(match[2], line, is_extended="E" in options or "r" in options)
                new, count = re.subn(pattern, template, line, count="g" not in match[4])
                lines += [new + "\n"] * bool(count or "n" not in options or "p" not in match[4])
            text = "".join(lines)
    return text


def _grep(arguments: list[str], text: str) -> str:
    options, (written,) = _options(arguments, "m")
    skipped, cut, kept = written.partition("\\K")
    found = []
    for line in text.splitlines():
        pattern = _pattern(written.replace("\\K", ""), line, is_extended="E" in options or "P" in options)
        hits = list(re.finditer(f"{skipped}(?P<kept>{kept})" if cut else pattern, line, re.I * ("i" in options)))
        if "o" in options:
            found += [hit["kept" if cut else 0] for hit in hits]
        elif bool(hits) != ("v" in options):
            found.append(line)
    return f"{len(found)}\n" if "c" in options else "".join(f"{line}\n" for line in found)


def _awk(arguments: list[str], text: str) -> str:
    options, (program,) = _options(arguments, "F")
    match = re.fullmatch(r"""\s*(?:/([\w ]+)/)?\s*\{\s*print ((?:\s*(?:\$\d|\$NF|"[^"]*"|,))+)\s*;?\s*\}\s*""", program)
    if not match:
        raise ValueError

    def printed(line: str) -> str | None:
        mark = options.get("F", " ")
        fields = (
            line.split()
            if mark == " "
            else line.split(mark)
            if len(mark) == 1
            else re.split(_pattern(mark, line, is_extended=True), line)
        )
        numbered = {f"${at}": field for at, field in enumerate([line, *fields])} | {
            "$NF": "".join(fields[-1:]),
            ",": " ",
        }
        parts = re.findall(r'\$\w+|"[^"]*"|,', match[2])
        return "".join(numbered.get(part, part[1:-1]) for part in parts) if (match[1] or "") in line else None

    return _by_line(printed, text)


def _count(arguments: list[str]) -> int:
    return int(re.sub(r"-n|-", "", "".join(arguments)) or 10)


def _sort(arguments: list[str], text: str) -> str:
    options, _ = _options(arguments, "")
    if options.keys() - set("Vnur"):
        raise ValueError
    lines = dict.fromkeys(text.splitlines()) if "u" in options else text.splitlines()
    by_number = "V" in options or "n" in options
    ordered = sorted(lines, key=lambda line: ([int(n) for n in re.findall(r"\d+", line) if by_number], line))
    return "".join(f"{line}\n" for line in ordered[:: -1 if "r" in options else 1])


def _calculated(text: str) -> str:
    if (result := calculate(text, str)) is None:
        raise ValueError
    return f"{result}\n"


UTILITIES: dict[str, _Utility] = {
    "cut": _cut,
    "tr": _tr,
    "sed": _sed,
    **dict.fromkeys(("grep", "egrep"), _grep),
    "awk": _awk,
    "sort": _sort,
    "head": lambda arguments, text: "".join(text.splitlines(True)[: _count(arguments)]),
    "tail": lambda arguments, text: "".join(text.splitlines(True)[-_count(arguments) :]),
    "rev": lambda _, text: _by_line(lambda line: line[::-1], text),
    "cat": lambda arguments, text: [text][len(arguments)],
    "tee": lambda _, text: text,
    "xargs": lambda arguments, text: [" ".join(text.split()) + "\n"][len(arguments)],
    "bc": lambda _, text: _calculated(text),
    "expr": lambda arguments, _: _calculated(" ".join("==" if word == "=" else word for word in arguments)),
    "dirname": lambda arguments, _: (os.path.dirname(arguments[-1]) or ".") + "\n",
    "basename": lambda arguments, _: os.path.basename(arguments[0]).removesuffix("".join(arguments[1:])) + "\n",
    **dict.fromkeys(("realpath", "readlink"), lambda arguments, _: arguments[-1] + "\n"),
    "uname": lambda arguments, _: {"": "Linux\n", "-s": "Linux\n"}["".join(arguments)],
    "nproc": lambda _, __: "8\n",
}
_WITHOUT_INPUT = ("expr", "dirname", "basename", "realpath", "readlink", "uname", "nproc")
