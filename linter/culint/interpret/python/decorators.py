"""What a function's decorators make of it."""

import ast
import re
from collections.abc import Hashable

from culint.cuda.truth import ALWAYS
from culint.interpret.objects import only_key
from culint.interpret.python.frame import PythonFrame
from culint.interpret.python.objects import Arguments, External, Function, tells_gpus_apart
from culint.parse.python_words import may_ask_the_gpu
from culint.preprocess.values import Value, constant
from culint.symbols.python_definitions import Definition, last_name

_OPERATOR_NAME = re.compile(r"\w+::\w+")


def decorated(frame: PythonFrame, tree: ast.AST, function: Function) -> Value | None:
    """None if none of them may look at the GPU."""
    definition = function.definition
    value = bare = constant(Function(definition, None, function.captured, is_bare=True))
    outside = PythonFrame(frame.python, definition.module.top)
    outside.state.variables = dict(function.captured.variables) if function.captured else {}
    for written in reversed(definition.decorators):
        callee = written.func if isinstance(written, ast.Call) else written
        key, name = only_key(outside.evaluate(callee)), last_name(callee)
        is_seen = isinstance(key, Function)
        if isinstance(key, Function) and _may_look_at_gpu(outside, key.definition, written):
            value = frame.python.call(outside, written, outside.evaluate(written), Arguments([value]))
            is_seen = all(isinstance(each, Function) and each not in bare for each in value)
            frame.decisions += outside.decisions
            frame.state.path &= outside.state.path | ~ALWAYS
            if not is_seen and not tells_gpus_apart(value):
                value = bare
        elif _is_of_torch(key) or not _names_the_gpu(outside, written):
            continue
        else:
            is_seen = False
        if not is_seen and not tells_gpus_apart(value):
            frame.doubt(
                frame.universe, f"`{name}` may check the GPU in a way that is not followed", outside.node(written)
            )
    return None if value is bare else value


def _is_of_torch(decorator: Hashable) -> bool:
    """None of these checks the GPU, whatever name it gives a function."""
    return isinstance(decorator, External) and decorator.path.startswith("torch.")


def _may_look_at_gpu(frame: PythonFrame, decorator: Definition, written: ast.expr) -> bool:
    words = decorator.facts.words | frame.module.facts(written).words
    return (
        _names_the_gpu(frame, written)
        or may_ask_the_gpu(decorator.code)
        or any(frame.python.askers.named(word) for word in words if word in decorator.module.top.writers)
    )


def _names_the_gpu(frame: PythonFrame, written: ast.expr) -> bool:
    return may_ask_the_gpu(_OPERATOR_NAME.sub("", frame.module.file.source(written)))
