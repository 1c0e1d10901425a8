"""Whether a setup.py turns Windows away."""

import ast
import re
from collections.abc import Iterator, Mapping

from culint.parse.python import PythonFile
from culint.source.spans import Span

_LINUX = {"sys.platform": "linux", "os.name": "posix", "platform.system()": "Linux"}
_WINDOWS = {"sys.platform": "win32", "os.name": "nt", "platform.system()": "Windows"}
_DISCLAIMER = re.compile(r"(?i)only (support|work|run|build)|(support|work|run|build)\w* only|not support|unsupported")


def refusal_of_windows(file: PythonFile) -> Span | None:
    """A statement that only Windows reaches, and that stops the script or says that the platform is not supported."""
    on_linux = set(_reached(file.tree.body, _LINUX))
    for statement in _reached(file.tree.body, _WINDOWS):
        if isinstance(statement, ast.Assert):
            if _value(statement.test, _WINDOWS) is False and _value(statement.test, _LINUX):
                return file.span(statement)
        elif statement not in on_linux and _refuses(statement, file):
            return file.span(statement)
    return None


def _refuses(statement: ast.stmt, file: PythonFile) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        return ast.unparse(call.func) in ("sys.exit", "exit") or bool(_DISCLAIMER.search(file.source(call)))
    return isinstance(statement, ast.Raise)


def _reached(body: list[ast.stmt], platform: Mapping[str, str]) -> Iterator[ast.stmt]:
    """The statements that surely run."""
    for statement in body:
        if not isinstance(statement, ast.If):
            yield statement
        elif (holds := _value(statement.test, platform)) is not None:
            yield from _reached(statement.body if holds else statement.orelse, platform)


def _value(node: ast.expr, platform: Mapping[str, str]) -> object:
    """None if it depends on more than the platform."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            values = tuple(_value(item, platform) for item in items)
            return values if all(isinstance(value, str) for value in values) else None
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := _value(operand, platform)) is None else not inner
        case ast.BoolOp(operator, operands):
            results, decisive = [_value(each, platform) for each in operands], isinstance(operator, ast.Or)
            return decisive if decisive in results else None if None in results else not decisive
        case ast.Compare(left, [comparison], [right]):
            return _compared(_value(left, platform), comparison, _value(right, platform))
        case ast.Call(ast.Attribute(subject, "startswith"), [argument]):
            whole, start = _value(subject, platform), _value(argument, platform)
            return whole.startswith(start) if isinstance(whole, str) and isinstance(start, str | tuple) else None
        case ast.Call(ast.Attribute(subject, "lower"), []):
            return whole.lower() if isinstance(whole := _value(subject, platform), str) else None
        case ast.Attribute(ast.Name()) | ast.Call(ast.Attribute(ast.Name()), []):
            return platform.get(ast.unparse(node))
    return None


def _compared(left: object, comparison: ast.cmpop, right: object) -> bool | None:
    if not isinstance(left, str) or not isinstance(right, str | tuple):
        return None
    if isinstance(comparison, ast.Eq | ast.NotEq):
        return (left == right) == isinstance(comparison, ast.Eq)
    return (left in right) == isinstance(comparison, ast.In) if isinstance(comparison, ast.In | ast.NotIn) else None
