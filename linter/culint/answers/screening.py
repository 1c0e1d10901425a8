"""Which kernels' launches are worth following. Most kernels work everywhere, and nothing near them tests the GPU."""

from functools import cached_property

from culint.checks.launches.survey import survey_of
from culint.cuda.idioms import sounds_like_capability
from culint.interpret.policies.stores import host_policy
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.symbols.bindings import bindings_of
from culint.symbols.function import Function
from culint.symbols.python import python_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol

# How far up a launch is followed if the kernel works on every GPU that gets there. Others go to the top.
MAX_CALLERS = 3


class Screening:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._may_test: dict[Symbol, bool] = {}

    def may_differ_by_gpu(self, kernel: Function) -> bool:
        targets = self._project.targets
        everywhere = loading_of(targets.of_project(kernel.unit)).image_of.keys()
        loadings = (loading_of(build) for build in targets.of(kernel.unit) if build.is_cuda)
        if kernel in survey_of(self._project).kernels:
            return True
        if any(each.is_known and each.image_of.keys() != everywhere for each in loadings):
            return True
        seen, wave = set[Symbol](), list[Symbol]((kernel,))
        for _ in range(MAX_CALLERS + 1):
            users = (user for each in wave for user in references_of(self._project).users(each))
            wave = [each for each in dict.fromkeys(users) if each not in seen]
            seen.update(wave)
            if any(map(self._may_test_gpu, wave)):
                return True
        return False

    def _may_test_gpu(self, user: Symbol) -> bool:
        if user not in self._may_test:
            self._may_test[user] = (
                host_policy(self._project).readers.may_check(user)
                or any(map(sounds_like_capability, user.words))
                or user.unit.mentions("assume")
                or (bool(self._near_python_checks) and self._is_called_near_python_check(user))
            )
        return self._may_test[user]

    def _is_called_near_python_check(self, function: Symbol) -> bool:
        bindings, near = bindings_of(self._project), self._near_python_checks
        if not isinstance(function, Function) or not (
            function.name in near or bindings.may_be_registered(function.name)
        ):
            return False
        return any(each.name in near for each in bindings.of(function))

    @cached_property
    def _near_python_checks(self) -> set[str]:
        scripts = python_of(self._project).scripts
        return {word for path in scripts_near_checks(self._project) for word in scripts[path].words.split()}


def scripts_near_checks(project: Project) -> set[str]:
    """The Python files that ask about the GPU, or name a function that does."""
    python = python_of(project)
    askers = {each.name for askers in python.asking.values() for each in askers} - {"__init__", ""}
    naming = (path for path, each in python.scripts.items() if askers and not askers.isdisjoint(each.words.split()))
    return {*python.asking, *naming}
