"""Checks of run-time data alone, such as of a tensor's shape. Most of a launcher is these, and none needs its value."""

from culint.cuda import idioms
from culint.cuda.truth import possibly
from culint.interpret.call import name_of
from culint.interpret.frame import Frame
from culint.interpret.objects import Deferred
from culint.parse import syntax as s
from culint.preprocess.values import COMPARISONS


def passes_over(frame: Frame, condition: s.Node) -> bool:
    """Take a check to stop some calls on every GPU, if that is all that it can do."""
    if frame.listener.reads_data_checks or not frame.prunes or frame.may_be_refusing or frame.must_run(condition):
        return False
    if not _only_compares(condition) or not _is_about_data(frame, condition):
        return False
    here = possibly(frame.state.path)
    frame.exited |= here
    frame.aborted |= here
    frame.state.is_gated, frame.state.by_configuration = True, False
    return True


def refuses_types(frame: Frame, node: s.If) -> bool:
    """An `if constexpr` that turns some element types or layouts away is a check of data, whatever they are."""
    is_refusal = always_stops(node.then) or (node.otherwise is not None and always_stops(node.otherwise))
    is_on_types = not frame.code.mentioned_in(node.condition).isdisjoint(idioms.TYPE_TESTS)
    return is_refusal and is_on_types and frame.prunes and not frame.may_vary(node.condition)


def always_stops(node: s.Node) -> bool:
    while type(node) is s.Block and node.statements:
        node = node.statements[-1]
    if type(node) is s.Call:
        return name_of(node.callee) in idioms.NEVER_RETURN or name_of(node.callee) == "__culint_stop"
    return type(node) is s.Jump and node.keyword == "throw"


def _only_compares(node: s.Node) -> bool:
    """A flag or a plain call may be a test of the GPU that is not in sight."""
    if type(node) is s.Unary:
        return node.operator == "!" and _only_compares(node.operand)
    if type(node) is s.Binary:
        is_logical = node.operator in ("&&", "||")
        return node.operator in COMPARISONS or (is_logical and _only_compares(node.left) and _only_compares(node.right))
    return type(node) is s.Call and type(node.callee) is s.Member


def _is_about_data(frame: Frame, condition: s.Node) -> bool:
    """Whether it names a variable that has not been worked out, and no type or constant of the function's."""
    variables, environment, is_open = frame.state.variables, frame.environment, False
    for mention in frame.code.mentioned_in(condition):
        if isinstance(mention, str):
            if mention in environment.root.bound:
                return False
        elif type(variables.get(environment.slot(mention))) is Deferred:
            if not mention.declarations[0].qualifiers.isdisjoint(("typedef", "constexpr")):
                return False
            is_open = True
    return is_open
