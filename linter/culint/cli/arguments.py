"""The command line's grammar, and the request that it stands for."""

import os
import sys
from argparse import ArgumentParser, HelpFormatter, Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from culint import __version__
from culint.engine.errors import UsageError
from culint.source.paths import absolute

if TYPE_CHECKING:
    from culint.engine.check import Request


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Measuring the terminal would cost an import on every run.
        super().__init__(formatter_class=lambda prog: HelpFormatter(prog, 2, 30, 100), allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def parse(words: Sequence[str]) -> Namespace:
    if words and words[0] in _COMMANDS:
        summary, add_arguments = _COMMANDS[words[0]]
        parser = _Parser(prog=f"culint {words[0]}", description=summary)
        add_arguments(parser)
        return _parse_command(parser, words)
    parser = _Parser(prog="culint", description="A static linter for CUDA source consistency.")
    parser.add_argument("-V", "--version", action="version", version=f"culint {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, _) in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser.parse_args(words)


def _parse_command(parser: ArgumentParser, words: Sequence[str]) -> Namespace:
    """Paths may stand between flags, and everything after `--` is a path."""
    end = words.index("--") if "--" in words else len(words)
    arguments, rest = parser.parse_known_args(words[1:end], Namespace(command=words[0]))
    unknown = [word for word in rest if word.startswith("-") and word != "-"]
    rest += words[end + 1 :]
    if unknown or (rest and not hasattr(arguments, "paths")):
        parser.error(f"unknown argument {(unknown or rest)[0]}")
    if rest:
        arguments.paths = [*arguments.paths, *rest]
    return arguments


def _add_project(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders (default: .); @FILE lists more")
    add = parser.add_argument_group("what is built (default: settings, then build files)").add_argument
    add("--archs", metavar="LIST", help="targets, such as '8.0;9.0a;12.0+PTX', '80-real;90a' or sm_80,compute_90")
    add("--min-cuda", metavar="V", help="the oldest supported toolkit")
    add("--max-cuda", metavar="V", help="the newest supported toolkit (default: the newest known)")
    add(
        "-D",
        dest="macros",
        action="append",
        metavar="NAME[=V]",
        type=lambda text: ("defines", text),
        help="define a macro",
    )
    add(
        "-U",
        dest="macros",
        action="append",
        metavar="NAME",
        type=lambda text: ("undefines", text),
        help="undefine a macro",
    )
    add("-I", dest="include_dirs", action="append", metavar="DIR", help="search a folder for headers")
    add = parser.add_argument_group("files").add_argument
    add("--config", metavar="FILE", help="use this settings file instead of the nearest")
    add("--exclude", action="append", metavar="PATTERN", help="do not read paths that match")
    add("--force-exclude", **_SWITCH, help="pass over excluded, vendored and generated files even when named")
    add("--no-cache", **_SWITCH, help="neither read nor write the cache")
    add("--cache-dir", metavar="DIR", help="keep the cache there; outside the checkout, it also serves fresh clones")


def _add_reporting(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("rules").add_argument
    add("--select", action="append", metavar="RULES", help="run only these rules, or ALL")
    add("--extend-select", action="append", metavar="RULES", help="run these rules too")
    add("--ignore", action="append", metavar="RULES", help="do not run these rules")
    add = parser.add_argument_group("output").add_argument
    add("--output-format", metavar="FORMAT", help="full (default), concise, json, sarif, github, gitlab or lintrunner")
    add("--statistics", **_SWITCH, help="show a count for each rule instead of the findings")
    add("--exit-zero", **_SWITCH, help="exit with 0 even if there are findings")
    add("-q", "--quiet", action="store_true", help="leave out notes, progress and the closing summary")
    add("-v", "--verbose", action="store_true", help="show every note, and list what was left out")
    add("--show-undecided", action="store_true", help="list what got no verdict, with what was in the way")


def _add_check(parser: ArgumentParser) -> None:
    _add_project(parser)
    _add_reporting(parser)
    parser.add_argument("--stdin-filename", metavar="NAME", help="check standard input as if it were this file")
    parser.add_argument("--show-settings", action="store_true", help="show what applies to each PATH, and from where")
    add = parser.add_argument_group("fixes").add_argument
    add("--fix", **_SWITCH, help="apply the safe fixes")
    add("--no-fix", dest="fix", action="store_false", default=None, help="write nothing, whatever the settings say")
    add("--unsafe-fixes", **_SWITCH, help="with --fix or --diff, also those that change behaviour or delete code")
    add("--diff", action="store_true", help="show the fixes as a patch, and write nothing")
    group = parser.add_argument_group("baseline")
    group.add_argument("--baseline", metavar="FILE", help="report only the findings that are not in this file")
    add = group.add_mutually_exclusive_group().add_argument
    add("--write-baseline", action="store_true", help="accept every current finding into the baseline")
    add("--prune-baseline", action="store_true", help="drop the baseline's entries that no longer occur")


def _add_what_if(parser: ArgumentParser) -> None:
    parser.epilog = "Here --min-cuda and --max-cuda state the change; today's range comes from settings or build files."
    parser.add_argument("--add-arch", action="append", metavar="T", help="a target to add, such as 12.1a")
    _add_project(parser)
    _add_reporting(parser)


def _add_question(parser: ArgumentParser, *formats: str) -> None:
    _add_project(parser)
    parser.add_argument("--gpu", action="append", metavar="CC", help="only these GPUs, such as 8.6 or sm_86")
    parser.add_argument("--cuda", metavar="V", help="only this toolkit (default: all that are supported)")
    parser.add_argument(
        "--output-format", dest="layout", choices=formats, default=formats[0], help=f"(default: {formats[0]})"
    )


def _add_explain(parser: ArgumentParser) -> None:
    parser.add_argument("subject", metavar="KERNEL|PATH:LINE", help="a plain, qualified or mangled name, or a line")
    _add_question(parser, "text", "json")


def _add_diff(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if a GPU loses something. `main...` is where the current branch left `main`."
    parser.add_argument("revision", nargs="?", default="HEAD", metavar="REF", help="a git revision (default: HEAD)")
    _add_question(parser, "text", "markdown", "json")
    parser.add_argument("--exit-zero", **_SWITCH, help="exit with 0 even if a GPU loses something")


def _add_matrix(parser: ArgumentParser) -> None:
    parser.epilog = "With PATH:LINE, say in which configurations that line is compiled."
    _add_question(parser, "table", "markdown", "json", "html")
    parser.add_argument("--kernel", action="append", metavar="NAME", help="only kernels whose names hold this")
    parser.add_argument("--problems", action="store_true", help="only kernels that fail, or are unknown, on some GPU")
    parser.add_argument("--all", action="store_true", help="a row for each kernel, however many are alike")


def _add_init(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=".", metavar="FOLDER", help="the project's top folder (default: .)"
    )
    parser.add_argument("--stdout", action="store_true", help="print the settings instead of writing them")


def _add_rule(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the rule to explain")
    parser.add_argument("--output-format", choices=("text", "json"), default="text", help="(default: text)")


def _add_server(parser: ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="accepted for editors that pass it")


_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
_COMMANDS: dict[str, tuple[str, Callable[[ArgumentParser], None]]] = {
    "check": ("Check files and folders.", _add_check),
    "init": ("Write a culint.toml from what the build files say.", _add_init),
    "what-if": ("Show what a new target or toolkit range would bring.", _add_what_if),
    "explain": ("Say why a kernel works or fails on a GPU.", _add_explain),
    "diff": ("Show what the changes since a revision do to each GPU.", _add_diff),
    "matrix": ("Show what each kernel does on each GPU.", _add_matrix),
    "rule": ("List the rules, or explain one.", _add_rule),
    "server": ("Run the language server on standard input and output.", _add_server),
    "version": ("Show culint's version.", lambda parser: None),
}


def request_from(arguments: Namespace) -> "Request":
    from culint.engine.check import Request
    from culint.engine.settings import KEYS, read_settings

    given = {key: value for key in KEYS if (value := getattr(arguments, key.replace("-", "_"), None)) is not None}
    flags = read_settings(given, absolute(os.curdir), prefix="--")
    for key, text in arguments.macros or ():
        flags = flags.then(read_settings({key: text}, absolute(os.curdir)))
    for folder in arguments.include_dirs or ():
        if not os.path.isdir(folder):
            raise UsageError(f"-I {folder}: no such folder")
    cache_dir = absolute(arguments.cache_dir) if arguments.cache_dir else None
    if cache_dir and os.path.exists(cache_dir) and not os.path.isdir(cache_dir):
        raise UsageError(f"--cache-dir {arguments.cache_dir}: not a folder")

    name = getattr(arguments, "stdin_filename", None)
    if name or "-" in arguments.paths:
        if not name:
            raise UsageError("reading standard input needs --stdin-filename NAME")
        if set(arguments.paths) - {"-", name}:
            raise UsageError("--stdin-filename cannot be combined with paths")
        return Request([name], flags, arguments.config, {absolute(name): sys.stdin.buffer.read()}, cache_dir=cache_dir)
    paths = [path for word in arguments.paths or [os.curdir] for path in _expanded(word)]
    return Request(paths, flags, arguments.config, cache_dir=cache_dir)


def _expanded(word: str) -> list[str]:
    """`@FILE` stands for the paths in that file, one to a line."""
    if not word.startswith("@") or os.path.exists(word):
        return [word]
    try:
        with open(word[1:], encoding="utf-8-sig", errors="surrogateescape") as listing:
            return [line for line in listing.read().split("\n") if line.strip() and "\0" not in line]
    except OSError as error:
        raise UsageError(f"{word[1:]}: {error.strerror}") from error
