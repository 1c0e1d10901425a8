"""Follows a script's commands into other scripts and containers, and notes the builds that they start."""

import os
import re
from collections.abc import Mapping, Sequence

from tree_sitter import Node

from culint.buildfiles.build_commands import BUILD_TOOLS, Command, bears_on_build, note_command, program_of, states_list
from culint.buildfiles.runs import Run, nvcc_answer
from culint.buildfiles.shell import copies, docker
from culint.buildfiles.shell.conditions import holds
from culint.buildfiles.shell.fetching import fetched_by, is_named
from culint.buildfiles.shell.state import Stored
from culint.buildfiles.shell.statements import Statements
from culint.buildfiles.shell.utilities import UTILITIES, found_files, output_of
from culint.buildfiles.text import joined, origins_of, text_of, traced
from culint.buildfiles.toolkit_names import INSTALLED, PACKAGE, installed_by
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK
from culint.source.paths import is_within
from culint.source.spans import Span

MAX_SCRIPT_BYTES = 1 << 18

_WRAPPERS = frozenset(("sudo", "env", "time", "exec", "nice", "ccache", "sccache", "nohup", "retry", "timeout"))
_SHELLS = frozenset(("bash", "sh", "zsh", "source", "."))
_PRINTING = frozenset(("echo", "printf", "pwd", "find", "which", "command", *UTILITIES))
_BUILT_IN = frozenset(
    [
        "cd",
        "pushd",
        "popd",
        "exit",
        "return",
        "break",
        "continue",
        "shift",
        "read",
        "test",
        "true",
        "false",
        ":",
        "eval",
        "git",
        "tar",
        "unzip",
        "wget",
        "curl",
        "docker",
        "podman",
    ]
)
_NEVER_BUILDS = frozenset(("rm", "cp", "mv", "ls", "mkdir", "chmod", "ln", "set", "find"))
_SILENT = frozenset((*_NEVER_BUILDS, "echo", "printf"))
_INSTALLERS = ("apt-get", "apt", "yum", "dnf", "conda", "mamba", "micromamba")
# In the script of `sed -i`: a name, and a list as its new value.
_REWRITTEN_LIST = re.compile(r"""(\w+)[ =:"'\\]+(\d[\w.+;, -]*)[^/|#]*[/|#]g?$""")
_MAY_BUILD = re.compile(r"(?i)cuda|nvcc|arch|make|pip|setup\.py|build|\.sh\b")


class Shell(Statements):
    def __init__(self, run: Run, folder: str, environment: Mapping[str, str] | None = None) -> None:
        super().__init__(run)
        self.variables[" folder"] = folder
        self.export(environment or {})
        # What a compiler call is attributed to, if the script does not say.
        self.site: Span | None = None
        # The scripts and Dockerfiles that were entered.
        self.followed: set[str] = set()
        # The folders that other projects may have been put in, on any path through the scripts.
        self._fetched: dict[str, None] = {}
        # Many jobs call one script in the same way, and sessions may share this set to follow it once.
        self.entered: set[object] = set()

    def export(self, variables: Mapping[str, str]) -> None:
        self.variables.update(variables)
        self.exported.update(variables)

    def output_of(self, script: str) -> str:
        """If it depends on something unknown, it is unknown."""

        def follow() -> None:
            self.variables[" result"] = self.captured(lambda: self.follow(script))

        self.for_each_answer(follow)
        output = self.variables.get(" result")
        return traced(output.rstrip("\n"), output) if isinstance(output, str) else MARK

    def run_script(self, script: str, *, is_step: bool = False) -> None:
        """In a process of its own. A list that it leaves exported counts, unless it fetched another project.

        For a step of CI, so does one that it was given: the step may build in a way that cannot be followed.
        """
        with self.subshell():
            fetched = str(len(self._fetched))
            self.variables |= {" began in": self.variables.get(" folder"), " began with": fetched}
            inherited = [self.variables.get(name) for name in self._bearing()]
            self.follow(script)
            self.variables.pop(" left", None)
            is_changed = inherited != [self.variables.get(name) for name in self._bearing()]
            if str(len(self._fetched)) == fetched and (is_step or is_changed):
                self.note_environment()

    def note_environment(self) -> None:
        def note() -> None:
            if any(
                states_list(name, self.text(name))
                for name in self._bearing()
                if re.search("(?i)arch|cap|sm|make", name)
            ):
                for folder in copies.held_projects(self):
                    note_command(self.run, self._described(["pip", "install", folder]))

        self.for_each_answer(note)

    def _bearing(self) -> list[str]:
        return [name for name in sorted(self.exported) if bears_on_build(name)]

    def _described(self, words: Sequence[str]) -> Command:
        environment = {name: value for name in self._bearing() if isinstance(value := self.get(name), str)}
        folder = copies.in_project(self, self.text(" folder"))
        return Command(words, folder, environment, self.site, self.stated_toolkit(), not self.answers)

    def command(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        program = self.source(name) if name else ""
        is_silent = program in _SILENT or (program in _INSTALLERS[:4] and "cuda" not in self.source(node))
        if is_silent and self.variables.get(" output") is None:
            return self.set_status(None)
        words = self.fields(name.named_children[0]) if name and name.named_children else []
        if words and not self._matters(words[0], self.source(node)):
            self.print("" if words[0] in ("mkdir", "set", "rm", "cp") else self.new_unknown())
            return self.set_status(None)
        words += [field for argument in node.children_by_field_name("argument") for field in self.fields(argument)]
        self.take_input(node)
        assignments = [child for child in node.named_children if child.type == "variable_assignment"]
        outer, exported = dict(self.variables), set(self.exported)
        names = [self.assign(child) for child in assignments]
        self.exported.update(names)
        try:
            self.execute(words, self._site_of(node))
        finally:
            self.exported -= set(names) - exported
        self.variables.update({name: outer.get(name) for name in names})
        return None

    def _matters(self, word: str, text: str) -> bool:
        program = program_of(word)
        if program == "sed" and " -i" in text:
            return "arch" in text.lower()
        if program in _PRINTING:
            return self.variables.get(" output") is not None or self.variables.get(" input") is not None
        is_known = program in _BUILT_IN or program in _SHELLS or program in _WRAPPERS or word in self.functions
        return (
            is_known
            or bool(BUILD_TOOLS.fullmatch(program))
            or (program not in _NEVER_BUILDS and bool(_MAY_BUILD.search(text + word)))
        )

    def _site_of(self, node: Node) -> Span | None:
        whole = next(iter(origins_of(self.script)), None)
        if self.site is None and whole and whole.end - whole.start == len(self.script):
            return Span(whole.path, whole.start + node.start_byte, whole.start + node.end_byte)
        return self.site or whole

    def execute(self, words: list[str], site: Span | None) -> None:
        self.set_status(None)
        if not words:
            return
        program, arguments = program_of(words[0]), words[1:]
        if words[0] in self.functions:
            outer, self.variables[" arguments"] = self.variables.get(" arguments"), tuple(arguments)
            self.follow(*self.functions[words[0]])
            self.variables[" arguments"] = outer
        elif program in _WRAPPERS or (program in ("conda", "uv", "pipx", "micromamba") and arguments[:1] == ["run"]):
            self._wrapped(arguments, site)
        elif program in _INSTALLERS and "build" not in arguments[:1]:
            self._install(arguments)
        elif program == "sed" and any(word.startswith("-i") for word in arguments):
            self._rewrite(arguments)
        elif program in _BUILT_IN:
            self._built_in(program, arguments, site)
        elif program in _PRINTING:
            self._print(program, arguments)
        elif program in _SHELLS:
            self._shell(program, arguments)
        elif program == "cibuildwheel" or arguments[:2] == ["-m", "cibuildwheel"]:
            from culint.buildfiles.outside.packaging import run_cibuildwheel  # which runs a shell in turn

            run_cibuildwheel(self)
        elif program == "nvcc" and (answer := nvcc_answer(arguments, self.toolkit)):
            self.print(answer)
        elif path := self.find(words[0]) if "/" in words[0] and not words[0].endswith(".py") else None:
            self._enter(path, arguments, is_sourced=False)
        else:
            self.print(self.new_unknown())
            foreign = (*self._foreign_folders(), *copies.foreign_folders(self))
            note_command(self.run, self._described(words)._replace(site=site), foreign)

    def _install(self, arguments: Sequence[str]) -> None:
        if installed := installed_by(arguments):
            self.variables[PACKAGE] = installed

    def _rewrite(self, arguments: Sequence[str]) -> None:
        """A list that is written into a build file is taken as if it were handed to the build."""
        for word in arguments:
            if (match := _REWRITTEN_LIST.search(word)) and states_list(match[1], match[2].strip()):
                name = "CUDAARCHS" if match[1].endswith("CUDA_ARCHITECTURES") else match[1]
                self.export({name: traced(match[2].strip(), word)})

    def _foreign_folders(self) -> list[str]:
        """A script that has fetched another project and has left for a folder that is not ours is building that."""
        fetched, here = self._fetched, self.text(" folder")
        has_left = len(fetched) > int(self.text(" began with") or 0) and here != self.text(" began in")
        is_elsewhere = has_left and (MARK in here or not is_within(here, self.run.tree.root))
        return [*fetched, *[here] * (is_elsewhere and not is_within(here, self.text(" own") or MARK))]

    def _wrapped(self, arguments: list[str], site: Span | None) -> None:
        if any(word in _INSTALLERS for word in arguments[:4]) and "install" in arguments and "run" not in arguments:
            return self._install(arguments)
        with self.subshell():
            for at, word in enumerate(arguments):
                name, equals, value = word.partition("=")
                if equals and name.isidentifier():
                    self.export({name: traced(value, word)})
                elif self._matters(word, word if "/" in word else "") and not word.startswith("-"):
                    self.execute(arguments[at:], site)
                    break
        return None

    def _print(self, program: str, arguments: list[str]) -> None:
        given = self.get(" input")
        output = output_of(program, arguments, given if isinstance(given, str) else None)
        if program == "pwd":
            output = self.text(" folder") + "\n"
        elif program == "find":
            output = found_files(arguments, self.text(" folder"), self.run.tree)
        elif program in ("which", "command") and arguments and program_of(arguments[-1]) == "nvcc":
            output = "/usr/local/cuda/bin/nvcc\n"
        elif program == "tee" and output and any("GITHUB_ENV" in word for word in arguments):
            self.tell_github("ENV", output)
        self.set_status(None if output is None else bool(output) or "grep" not in program)
        self.print(self.new_unknown() if output is None else output)

    def _built_in(self, program: str, arguments: list[str], site: Span | None) -> None:
        operands = [word for word in arguments if not word.startswith("-")]
        if program in ("cd", "pushd", "popd"):
            here, earlier = self.text(" folder"), self.get(" folders") or ()
            self.variables[" folders"] = (
                tuple(earlier[:-1] if program == "popd" else (*earlier[-8:], here)) if program != "cd" else earlier
            )
            back = earlier[-1] if program == "popd" and earlier else self.text(" before") or here
            self.variables |= {" folder": absolute(here, operands[0]) if operands else back, " before": here}
        elif program in ("exit", "return", "break", "continue"):
            self.variables[" left"] = program
            self.set_status(None if not operands or MARK in operands[0] else operands[0] == "0")
        elif program == "shift" and isinstance(given := self.get(" arguments"), tuple):
            self.variables[" arguments"] = given[2 if operands == ["2"] else 1 :]
        elif program == "read":
            self._read(arguments, operands)
        elif program in ("test", "true", "false", ":"):
            self.set_status(holds(self, arguments) if program == "test" else program != "false")
        elif program == "eval":
            self.follow(joined(arguments or [""], " "))
        elif program in ("docker", "podman"):
            docker.note_command(self, arguments, site)
        else:
            self._fetch(program, arguments)
            self.print(self.new_unknown())

    def _read(self, arguments: list[str], names: list[str]) -> None:
        given = self.get(" input")
        if not isinstance(given, str) or MARK in given:
            self.variables.update({name: self.new_unknown(name) for name in names if name})
            return
        line, separators = given.partition("\n")[0], self.text("IFS").strip()
        fields = traced(re.split(f"[{re.escape(separators)}]", line) if separators else line.split(), given)
        if any(re.fullmatch(r"-\w*a", word) for word in arguments):
            self.variables.update(dict.fromkeys(names[-1:], tuple(fields)))
        else:
            rest = joined(fields[len(names) - 1 :] or [""], separators[:1] or " ")
            self.variables.update(zip(names, [*[*fields, *[""] * len(names)][: len(names) - 1], rest], strict=False))
        self.variables[" input"] = None

    def _fetch(self, program: str, arguments: list[str]) -> None:
        """What is built in a folder that was cloned or unpacked is another project, unless it has this one's name."""
        if found := fetched_by(program, arguments):
            name, place = found[0], absolute(self.text(" folder"), found[1])
            if is_named(name, self.run.folder, self.run.tree):
                self.variables[" own"] = place.rstrip("*")
            else:
                self._fetched[place] = None

    def _shell(self, program: str, arguments: list[str]) -> None:
        first = next((at for at, word in enumerate(arguments) if word[:1] != "-" and word != "pipefail"), None)
        if first is None:
            self.run_script(self.text(" input"))
        elif any(re.fullmatch(r"-\w*c\w*", word) for word in arguments[:first]):
            self.run_script(arguments[first])
        elif path := self.find(arguments[first]):
            self._enter(path, arguments[first + 1 :], is_sourced=program in ("source", "."))

    def find(self, written: str) -> str | None:
        """The project's file that a path names, also through a copy of the project in a container."""
        tree, path = self.run.tree, absolute(self.text(" folder"), written)
        if path in tree.paths or any(is_within(path, other) for other in self._fetched):
            return path if path in tree.paths else None
        parts = path.split(os.sep)
        tails = (os.sep.join(parts[first:]) for first in range(1, len(parts)))
        candidates = (os.path.join(top, tail) for tail in tails for top in (self.run.folder, tree.root))
        found = next((candidate for candidate in candidates if candidate in tree.paths), None)
        namesakes = [] if found else tree.named(parts[-1])
        return found or (namesakes[0] if len(namesakes) == 1 else None)

    def _enter(self, path: str, arguments: Sequence[str] | None, *, is_sourced: bool) -> None:
        script = text_of(path, self.run.tree)
        if len(script) > MAX_SCRIPT_BYTES or not (is_sourced or _MAY_BUILD.search(script)):
            return
        self.followed.add(path)
        if not is_sourced and self.variables.get(" output") is None and "GITHUB_" not in script:
            settings = [
                (name, self.variables.get(name)) for name in self._bearing() if name in script or "ARCH" in name
            ]
            call = (path, *(arguments or ()), *settings, self.stated_toolkit(), self.run.machine)
            if call in self.entered:
                return
            self.entered.add(call)
        outer = {name: self.variables.get(name) for name in ("0", " arguments")}
        given: dict[str, Stored] = {"0": path}
        if arguments or not is_sourced:
            given[" arguments"] = None if arguments is None else tuple(arguments)
        if is_sourced:
            self.variables.update(given)
            self.follow(script)
            self.variables.update(outer)
            return
        with self.subshell():
            inherited = {
                name: value for name, value in self.variables.items() if name in self.exported or name[0] == " "
            }
            self.variables = inherited | given
            self.run_script(script)

    def run_file(self, path: str) -> None:
        """As a user would, with arguments that are unknown."""
        self._enter(path, None, is_sourced=False)

    def use_image(self, image: str) -> None:
        self.variables[INSTALLED] = image
