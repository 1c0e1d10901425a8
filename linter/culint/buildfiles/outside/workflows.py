"""GitHub workflows: each row of a job's matrix is run as one shell session."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice, product
from typing import Any

from culint.buildfiles.bearing import is_for_other_devices
from culint.buildfiles.invocations import Given
from culint.buildfiles.outside.documents import as_list, as_mapping, as_string, dig, load_yaml
from culint.buildfiles.outside.github_expressions import condition, substituted
from culint.buildfiles.outside.packaging import run_cibuildwheel
from culint.buildfiles.outside.powershell import as_shell
from culint.buildfiles.shell.docker import read_dockerfile
from culint.buildfiles.shell.interpreter import Shell
from culint.buildfiles.spellings import names_arch_list
from culint.buildfiles.text import traced
from culint.buildfiles.toolkit_names import NAMES_VERSION
from culint.buildfiles.tree import Tree
from culint.buildfiles.unknowns import MARK
from culint.source.files import UnreadableError
from culint.source.spans import Span

_ON_A_PUSH = {"event_name": "push"}  # a pull request often builds only part of a matrix
# GitHub's own limits.
_MOST_ROWS = 256
_DEEPEST = 4

_PUBLISHES = re.compile(r"(?i)release|publish|wheel|deploy|pypi|package|nightly")
_ABOUT_CUDA = re.compile(
    r"(?i)cuda|nvidia|nvcc|\bcu1\d|arch_?list|archs|gencode|sm_\d|build-arg|cibuildwheel|\./\.github"
)
_PYTHON = re.compile(r"(?i)py(thon)?([_-]?ver(sion)?)?")
_MATTERS = re.compile(r"(?i)cuda|nvcc|arch|make|pip|setup\.py|build|\.sh\b|GITHUB_(ENV|OUTPUT)|cargo|uv |docker")

Session = Callable[[Shell], None]


class Workflows:
    """Those of one repository, whose top is `folder`."""

    def __init__(self, folder: str, tree: Tree) -> None:
        self._folder = folder
        self._tree = tree
        self._documents: dict[str, dict[str, Any]] = {}

    def _document(self, path: str) -> dict[str, Any]:
        if path not in self._documents:
            self._documents[path] = load_yaml(path, self._tree.read(path).text)
        return self._documents[path]

    def publishes(self, path: str) -> bool | None:
        """None if its name and triggers do not tell."""
        workflow = self._document(path)
        triggers = workflow.get("on")
        is_release = "release" in (triggers if isinstance(triggers, dict) else as_list(triggers))
        named = _PUBLISHES.search(os.path.basename(path) + as_string(workflow.get("name")))
        if is_release or dig(triggers, "push", "tags") or named:
            return True
        return False if "test" in os.path.basename(path) else None

    def sessions(self, path: str, given: dict[str, Any] | None = None, depth: int = 0) -> Iterator[Session]:
        """Raises UnreadableError."""
        workflow = self._document(path)
        declared = as_mapping(dig(workflow, "on", "workflow_dispatch", "inputs"))
        declared = declared | as_mapping(dig(workflow, "on", "workflow_call", "inputs"))
        inputs = _Inputs(declared, given)
        for name, job in as_mapping(workflow.get("jobs")).items():
            job = as_mapping(job)
            if is_for_other_devices(name) or not _ABOUT_CUDA.search(f"{job}{workflow.get('env')}{given}"):
                continue
            matrix = substituted(
                dig(job, "strategy", "matrix"), {"inputs": inputs, "github": _ON_A_PUSH.get}.get, self._tree
            )
            rows = _for_one_python(_rows(matrix), str(job))
            for row in self._written_rows(path, job) if None in rows else rows:
                contexts = {"inputs": inputs, "matrix": row, "github": {"workspace": self._folder}.get}
                if condition(job.get("if"), contexts.get, self._tree) is False:
                    continue
                if (called := self._local(job.get("uses"))) and depth < _DEEPEST:
                    with suppress(UnreadableError):
                        passed = as_mapping(substituted(job.get("with"), contexts.get, self._tree))
                        yield from self.sessions(called, passed, depth + 1)
                else:
                    yield partial(self._run_job, workflow, job, contexts)

    def _written_rows(self, path: str, job: dict[str, Any]) -> list[Any]:
        """A step computes the matrix. The lists that it puts in are still written somewhere in the file."""
        text = self._tree.read(path).text
        rows: list[Any] = []
        for key in dict.fromkeys(filter(names_arch_list, re.findall(r"matrix\.([\w-]+)", str(job)))):
            for found in re.finditer(rf"""\b{key}\\?["']? *[=:] *\\?["']([^"'\\\n]+)""", text):
                if Given(key, found[1]).images():
                    rows.append({key: traced(found[1], Span(path, *found.span(1)))}.get)
        return rows[:_MOST_ROWS] or [None]

    def _local(self, uses: Any) -> str | None:
        """The file of a reusable workflow or an action of this repository."""
        written = re.sub(r"^[\w.-]+/[\w.-]+/(?=\.github/)|@.*", "", as_string(uses))
        path = os.path.normpath(os.path.join(self._folder, written))
        names = (path, os.path.join(path, "action.yml"), os.path.join(path, "action.yaml"))
        return next((name for name in names if written.startswith(".") and name in self._tree.paths), None)

    def _run_job(self, workflow: dict[str, Any], job: dict[str, Any], contexts: dict[str, Any], shell: Shell) -> None:
        machine = str(substituted(job.get("runs-on"), contexts.get, self._tree)).lower()
        system = "Windows" if "windows" in machine else "macOS" if "macos" in machine else "Linux"
        runner = {"os": system, "arch": "ARM64" if re.search("arm|aarch", machine) else "X64"}
        contexts = contexts | {"runner": runner.get, "env": lambda name: shell.get(name)}
        shell.export({"RUNNER_OS": system, "RUNNER_ARCH": runner["arch"], "GITHUB_WORKSPACE": self._folder})
        steps = _Steps(shell, self._tree, contexts, self._action, is_windows=system == "Windows")
        steps.defaults = as_mapping(dig(workflow, "defaults", "run")) | as_mapping(dig(job, "defaults", "run"))
        steps.note_toolkit(contexts["matrix"])
        container = job.get("container")
        for variables in (workflow.get("env"), job.get("env"), dig(container, "env")):
            steps.export(variables)
        if image := as_string(steps.value(dig(container, "image") or container)):
            shell.use_image(image)
        steps.run([*as_list(job.get("steps")), *([job] if "uses" in job else [])])

    def _action(self, uses: Any) -> dict[str, Any]:
        with suppress(UnreadableError):
            return self._document(path) | {" path": path} if (path := self._local(uses)) else {}
        return {}


class _Inputs:
    def __init__(self, declared: dict[str, Any], given: dict[str, Any] | None) -> None:
        self._declared, self._given = declared, given

    def __call__(self, name: str) -> Any:
        if self._given and name in self._given:
            return self._given[name]
        default = dig(self._declared, name, "default")
        return "" if default is None and self._given is not None else default


def _rows(matrix: Any) -> list[Any]:
    """A matrix that is computed while running has one row, which is unknown."""
    if not isinstance(matrix, dict):
        return [None if matrix else {}]
    axes = {name: as_list(values) for name, values in matrix.items() if name not in ("include", "exclude")}
    excluded = [each for each in as_list(matrix.get("exclude")) if isinstance(each, dict)]
    every = (dict(zip(axes, values, strict=True)) for values in islice(product(*axes.values()), _MOST_ROWS * 16))
    rows = [row for row in every if axes and not any(_fits(pattern, row) for pattern in excluded)]
    original = list(rows)
    for extra in map(as_mapping, as_list(matrix.get("include"))[: _MOST_ROWS * 2]):
        fitting = [row for row in original if all(row[name] == extra[name] for name in axes if name in extra)]
        for row in fitting:
            row.update(extra)
        rows += [] if fitting else [dict(extra) or None]  # type: ignore[list-item]
    return rows[:_MOST_ROWS] or [{}]


def _for_one_python(rows: list[Any], job: str) -> list[Any]:
    """Of rows that differ only in Python's version, one will do, unless the job tests that version."""
    if None in rows or re.search(r"matrix\.py[\w-]* *[=!<>,]", job):
        return rows
    # By identity: a list that is written out again for each row has a place of its own to be checked at.
    alike = {tuple(id(value) for name, value in row.items() if not _PYTHON.fullmatch(name)): row for row in rows}
    return list(alike.values())


def _fits(pattern: Any, value: Any) -> bool:
    if isinstance(pattern, dict) and isinstance(value, dict):
        return all(_fits(part, value.get(name)) for name, part in pattern.items())
    return bool(pattern == value)


@lru_cache(maxsize=256)
def _may_matter(uses: str, script: str) -> bool:
    if uses:
        return not uses.startswith("actions/")
    return "${{" in script or bool(_MATTERS.search(script))


class _Steps:
    def __init__(
        self,
        shell: Shell,
        tree: Tree,
        contexts: dict[str, Any],
        action: Callable[[Any], dict[str, Any]],
        *,
        is_windows: bool,
    ) -> None:
        self._shell, self._tree, self._action, self._is_windows = shell, tree, action, is_windows
        self._contexts = (
            contexts
            | {" decide": shell.decide}
            | {"steps": lambda step: {"outputs": lambda name: shell.get(f" {step}.{name}")}}
        )
        self.defaults: dict[str, Any] = {}
        self._depth = 0

    def value(self, written: Any) -> Any:
        return substituted(written, self._contexts.get, self._tree)

    def export(self, variables: Any) -> None:
        values = as_mapping(self.value(variables))
        self._shell.export({name: value for name, value in values.items() if isinstance(value, str) and name})

    def note_toolkit(self, settings: Any, prefix: str = "") -> None:
        """A row or an action's inputs may name the toolkit without putting it in the environment."""
        for name, value in as_mapping(settings).items():
            if isinstance(value, dict):
                self.note_toolkit(value, f"{name}-")
            elif isinstance(value, str) and any(map(NAMES_VERSION.fullmatch, (name[:60], f"{prefix}{name}"[:60]))):
                self._shell.variables[f"github.{prefix}{name}"] = value

    def run(self, steps: list[Any]) -> None:
        for step in map(as_mapping, steps):
            if _may_matter(as_string(step.get("uses")), as_string(step.get("run"))):
                self._shell.for_each_answer(partial(self._step, step))

    def _step(self, step: dict[str, Any]) -> None:
        shell = self._shell
        holds = condition(step.get("if"), (self._contexts | {" decide": None}).get, self._tree)
        if holds is False or (holds is None and "GITHUB_" in str(step.get("run")) and not shell.decide(step["if"])):
            return
        given = as_mapping(self.value(step.get("with")))
        uses = as_string(step.get("uses"))
        if re.search("(?i)cuda", uses):
            self.note_toolkit(given, "cuda-")
        with shell.subshell():
            self.export(step.get("env"))
            if uses:
                self._use(uses, given)
            else:
                self._run(self.defaults | step)
        for name in [name for name in shell.variables if name.startswith(" github ")] if not self._depth else ():
            _, _, kind, variable = name.split(" ")
            shell.variables[variable if kind == "ENV" else f" {step.get('id')}.{variable}"] = shell.variables.pop(name)
            shell.exported.update([variable] * (kind == "ENV"))

    def _run(self, step: dict[str, Any]) -> None:
        shell = self._shell
        script, kind = as_string(self.value(step.get("run"))), as_string(step.get("shell"))
        if folder := as_string(self.value(step.get("working-directory"))):
            shell.execute(["cd", folder], None)
        if kind.startswith(("pwsh", "powershell", "cmd")) or (self._is_windows and not kind):
            script = as_shell(script)
        if not kind.startswith("python"):
            shell.run_script(script, is_step=True)

    def _use(self, uses: str, given: dict[str, Any]) -> None:
        shell = self._shell
        if (action := self._action(uses)) and self._depth < _DEEPEST:
            outer = self._contexts
            place = {"action_path": os.path.dirname(action[" path"]), "workspace": shell.run.folder}
            self._contexts = outer | {"inputs": _Inputs(as_mapping(action.get("inputs")), given), "github": place.get}
            self._depth += 1
            try:
                self.run(as_list(dig(action, "runs", "steps")))
            finally:
                self._contexts = outer
                self._depth -= 1
        elif uses.startswith("docker/build-push-action"):
            lines = as_string(given.get("build-args"))
            arguments = {name: traced(value.strip('"'), lines) for name, value in re.findall(r"(\w+)=(.*)", lines)}
            written = as_string(given.get("file")) or os.path.join(as_string(given.get("context")), "Dockerfile")
            if path := shell.find(written):
                read_dockerfile(shell, path, arguments)
        elif uses.startswith("pypa/cibuildwheel"):
            run_cibuildwheel(shell)
        else:
            self._use_unseen(given)

    def _use_unseen(self, given: dict[str, Any]) -> None:
        """An action from elsewhere is often handed a script to run, a container, or the list itself."""
        shell = self._shell
        self.note_toolkit(given)
        texts = {name: value for name, value in given.items() if isinstance(value, str)}
        for name, value in texts.items():
            if re.search("image", name):
                shell.use_image(value)
            elif re.search("(?i)cuda.*arch", name) and MARK not in value:
                shell.export({name.upper().replace("-", "_"): value})
        for name, value in texts.items():
            if re.search(r"(^|[_-])(run|script|command)$", name):
                shell.run_script(value)
        shell.note_environment()
