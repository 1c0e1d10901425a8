"""One instance of a kernel, as a launch names it."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from culint.cuda.configs import DEVICE
from culint.cuda.truth import disputed, possibly
from culint.interpret.call import Call
from culint.interpret.frame import Frame
from culint.interpret.invocation import leading_parameters
from culint.interpret.state import Obstacle, doubted
from culint.preprocess.project import Project
from culint.preprocess.values import Value
from culint.symbols import types as t
from culint.symbols.environment import Instance, Lazy, forced
from culint.symbols.function import Function
from culint.symbols.overloads import Choice
from culint.symbols.references import references_of

_MOST_ARGUMENTS_SHOWN = 5


def kernels_in(project: Project, files: int) -> list[Function]:
    users = dict.fromkeys(each.user for each in references_of(project).of_word("__global__", files))
    kernels = (each for each in users if isinstance(each, Function) and each.has_body and each.is_kernel)
    return [each for each in kernels if possibly(each.presence) & DEVICE]


class Launched(NamedTuple):
    """The instances are one kernel's bodies for different targets."""

    instances: list[Instance]
    leading: frozenset[str]  # the template's parameters that lead to followed code

    @property
    def definition(self) -> Function:
        return self.instances[0].function

    @property
    def has_arguments(self) -> bool:
        """Whether more is known of it than of the template as a whole."""
        given = (forced(each) for each in self.instances[0].bound.values())
        return any(type(each) is not t.Unresolved for each in given)

    @property
    def lacks_arguments(self) -> bool:
        """Whether it is named in a template that is run without its own."""
        written = (each for each in self.instances[0].bound.values() if type(each) is not Lazy or each.is_written)
        return any(part is t.UNBOUND for each in written for part in t.nested(forced(each)))

    def name(self, read: Set[object] = frozenset()) -> str:
        """With the template's arguments that are literals, or that have been `read`."""
        instance = self.instances[0]
        if self.definition.is_model:  # a library's shell goes by the functor that it runs
            return next((t.spelled(forced(each)) for each in instance.bound.values()), self.definition.name)
        written = {key: each for key, each in instance.bound.items() if type(each) is not Lazy or each.is_written}
        spelled = [
            t.spelled(forced(each)) if key in read or type(each) is not Lazy else "..." for key, each in written.items()
        ]
        while spelled and spelled[-1] == "...":
            spelled.pop()
        del spelled[_MOST_ARGUMENTS_SHOWN:]
        spelled += ["..."] * (len(spelled) < len(written))
        return f"{self.definition.name}<{', '.join(spelled)}>" if set(spelled) - {"..."} else self.definition.name


def each_launched(frame: Frame, call: Call, kernel: Value) -> Iterator[Launched]:
    """The followed kernels that a launch may mean. The frame's state is that of each while it is yielded."""
    entry = frame.state
    for key, where in kernel.items():
        if type(key) is not t.Overloads or not (frame.leads(call.node) or frame.analysis.leads(key)):
            continue
        choices = [
            each for each in frame.semantics.overloads.choose(key, call.types) if each.instance.function.has_body
        ]
        families = _families(choices)
        is_followed = False
        for family in families:
            leading = leading_parameters(frame, family[0])
            if not (leading or any(each.function in frame.analysis.symbols for each in family)):
                continue
            is_followed, frame.state = True, entry.within(where)
            if len(families) > 1:
                frame.run.has_guessed = True
                # Overloads of one kernel are chosen by the data's type, which may be any.
                is_by_data = call.are_known or (frame.symbol is not None and frame.symbol.is_template)
                frame.state.path = doubted(frame.state.path, entry.partly_refused if is_by_data else frame.universe)
                frame.state.obstacle = entry.obstacle or Obstacle(
                    f"it could not be told which `{family[0].function.name}` is launched", call.callee
                )
            frame.run.used.update(each.function for each in family)
            yield Launched(family, leading)
        frame.run.has_guessed |= not is_followed
        if not choices and not is_followed:
            frame.miss(
                key.functions[0].name, f"it could not be told which `{key.functions[0].name}` is launched", call.callee
            )
    frame.state = entry


def _families(choices: list[Choice]) -> list[list[Instance]]:
    found: list[list[Choice]] = []
    for choice in choices:
        family = next((each for each in found if not disputed(where for _, where in (*each, choice))), None)
        if family is None:
            found.append([choice])
        else:
            family.append(choice)
    return [[instance for instance, _ in family] for family in found]
