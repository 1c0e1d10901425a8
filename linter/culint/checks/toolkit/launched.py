"""Whether a library's template is part of a kernel that the library itself launches.

Host code instantiates a kernel for every target, so no guard of the library's user can protect what is in one.
"""

from culint.cuda.configs import Configs
from culint.cuda.truth import freely
from culint.parse import syntax as s
from culint.symbols.compilation import Compilation, Focus
from culint.symbols.function import Function, Space
from culint.symbols.references import references_of
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Class, Symbol

MAX_USERS_WALKED = 32


def is_in_launched_kernel(semantics: Semantics, symbol: Symbol, passes: Configs) -> bool | None:
    """Each function on the way must name the next in these passes, whatever its arguments. None past the limit."""
    references, reached = references_of(semantics.project), [symbol]
    walks = 0
    for used in reached:
        if isinstance(used, Function) and used.is_kernel:
            if references.users(used):
                return True
            continue
        if isinstance(used, Function) and not _is_only_one(semantics, used):
            continue
        # A static method may be called as one of a template's parameter, by code that never names its class.
        is_called = used.owner and "static" in used.specifiers and references.of_word(used.name)
        reached += [used.owner] if used.owner and is_called and used.owner not in reached else []
        for user in (each for each in references.users(used) if each not in reached):
            if type(user) is Class and type(used) is Class and used in references.bases_of(user):
                reached.append(user)
            elif isinstance(user, Function) and user.space is not Space.HOST and walks < MAX_USERS_WALKED:
                walks += 1
                reached += [user] * _always_names(semantics, user, used.name, passes)
    return None if walks >= MAX_USERS_WALKED else False


def _is_only_one(semantics: Semantics, function: Function) -> bool:
    """Among overloads and specialisations the arguments choose, and may never choose this one."""
    if function.owner:
        namesakes = semantics.index.members(function.owner, function.name)
        is_chosen = function.owner.head.arguments is not None or semantics.lookup.specialisations(function.owner)
        return len(namesakes) == 1 and not is_chosen
    namesakes = semantics.lookup.declared(function.name, semantics.lookup.compiled_with(function.unit))
    return all(each is function or not each.has_body for each in namesakes)


def _always_names(semantics: Semantics, user: Function, name: str, passes: Configs) -> bool:
    places = Compilation(semantics, user, None, Focus({name}))
    return any(type(each.node) is s.Name and each.node.name == name and freely(each.where) & passes for each in places)
