"""Looking a name up outside classes, as C++ does: namespaces, `using`, linkage and what is included."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from culint.cuda.configs import union
from culint.preprocess.includes import nearness
from culint.preprocess.unit import Unit
from culint.source.reads import remembered
from culint.symbols.function import Function, Instantiation
from culint.symbols.index import index_of, may_declare
from culint.symbols.macro_names import macro_names_of
from culint.symbols.symbol import Class, NamespaceAlias, Scope, Symbol, Using, UsingNamespace, Variable

if TYPE_CHECKING:
    from culint.preprocess.project import Project

Path: TypeAlias = tuple[str, ...]
EVERY_FILE = -1
_FEW_MACROS = 16

# What the toolkit and the compiler declare is not looked for beyond a file's own includes.
_RESERVED = ("__", "cuda", "CU", "threadIdx", "blockIdx", "blockDim", "gridDim", "operator")


class Lookup:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._index = index_of(project)
        self._macros = macro_names_of(project)

    @remembered
    def _declaring_macros(self, name: str) -> list[str]:
        declaring = [macro for macro, body in self._macros.holding(name) if may_declare(name, body)]
        return self._macros.with_users(declaring + self._macros.pasting(name))

    def declared(self, name: str, files: int = EVERY_FILE) -> list[Symbol]:
        """The symbols of a name that some files declare outside any class."""
        project, word = self._project, name.lstrip("~") if name.lstrip("~").isidentifier() else "operator"
        macros = self._declaring_macros(word) if word == name else []
        places = [
            (unit, spelled)
            for spelled in (word, *(macros if len(macros) <= _FEW_MACROS else ()))
            for unit in (
                project.mentioning(spelled) if files == EVERY_FILE else project.mentioning_among(spelled, files)
            )
        ]
        if len(macros) > _FEW_MACROS:
            holders, held = self._holding_macros_of(word)
            places += ((unit, macro) for unit in project.units_in(holders & files) for macro in held[unit])
        return list({symbol: None for unit, spelled in places for symbol in self._index.named(unit, name, spelled)})

    @remembered
    def _holding_macros_of(self, name: str) -> tuple[int, dict[Unit, list[str]]]:
        """The files that have a macro which may declare a name, found once for every set of files."""
        held: dict[Unit, list[str]] = defaultdict(list)
        for macro in self._declaring_macros(name):
            for unit in self._project.mentioning(macro):
                held[unit].append(macro)
        return union(unit.bit for unit in held), held

    @remembered
    def _by_path(self, files: int, name: str) -> dict[Path, list[Symbol]]:
        return _grouped(self.declared(name, files))

    @remembered
    def _modelled(self, name: str) -> dict[Path, list[Symbol]]:
        model = self._index.model
        word = name if name.isidentifier() else "operator"
        return _grouped(self._index.named(model, name, word)) if f" {word} " in model.summary.words else {}

    @remembered
    def compiled_with(self, unit: Unit) -> int:
        """The files that may share a translation unit with one."""
        includes = self._project.includes
        if unit is self._index.model:
            return (1 << len(self._project.units)) - 1
        return union(map(includes.closure, self._project.units_in(includes.ancestors(unit))))

    @remembered
    def find(self, scope: Scope, qualifier: Path, name: str, usings: tuple[Path, ...]) -> tuple[Symbol, ...]:
        """What `qualifier::name` means in a scope. `usings` are the namespaces that a function opens for itself."""
        return self._find(scope, qualifier, name, usings, ())

    def _find(
        self, scope: Scope, qualifier: Path, name: str, usings: tuple[Path, ...], seen: tuple[Symbol, ...]
    ) -> tuple[Symbol, ...]:
        unit = scope.unit
        files = 0 if unit is self._index.model else self._project.includes.closure(unit)
        modelled = self._modelled(name)
        is_outranked = any(each.outranks for symbols in modelled.values() for each in symbols)
        found = self._among(self._by_path(files, name), scope, qualifier, usings, files) if files else []
        if is_outranked and found and found[0].path in modelled:
            found = modelled[found[0].path]
        if not found or (modelled and all(isinstance(each, Function) and not self.definitions(each) for each in found)):
            found = self._among(modelled, scope, qualifier, usings, files) or found
        if not found and files and unit.is_header and not name.startswith(_RESERVED) and qualifier[:1] != ("std",):
            files = self.compiled_with(unit)  # a header may rely on what its includers have included
            found = self._among(self._by_path(files, name), scope, qualifier, usings, files)
        meant: list[Symbol] = []
        for each in found:
            is_followed = isinstance(each, Using) and each not in seen and each.head.qualifier
            meant += (is_followed and self._find(each.scope, each.head.qualifier, name, (), (*seen, *found))) or [each]
        meant = [each for each in meant if not isinstance(each, Using)] or meant
        return tuple(dict.fromkeys(meant))

    def _among(
        self, by_path: dict[Path, list[Symbol]], scope: Scope, qualifier: Path, usings: tuple[Path, ...], files: int
    ) -> list[Symbol]:
        if not by_path:
            return []
        around = () if qualifier[:1] == ("",) else scope.namespace
        qualifier = tuple(filter(None, qualifier))
        direct = [around[:depth] + qualifier for depth in range(len(around) + 1)]
        is_elsewhere = not by_path.keys() <= set(direct)
        opened = self._opened(scope, around, usings, files) if is_elsewhere else {}
        for depth in reversed(range(len(around) + 1)):
            paths = [direct[depth], *(path + qualifier for path, level in opened.items() if level == depth)]
            found = [each for path in paths for each in by_path.get(path, ())]
            if not found and qualifier and is_elsewhere:
                inner = (each for path in paths for each in self._nominated_in(path, files))
                found = [each for path in inner for each in by_path.get(path, ())]
            if found:
                return found
        return []

    def opened(self, scope: Scope, usings: tuple[Path, ...]) -> list[Path]:
        """The namespaces that `using namespace` may open in a scope."""
        files = 0 if scope.unit is self._index.model else self._project.includes.closure(scope.unit)
        return list(self._opened(scope, scope.namespace, usings, files))

    def _opened(self, scope: Scope, around: Path, usings: tuple[Path, ...], files: int) -> dict[Path, int]:
        """The namespaces that `using namespace` opens here, each with the depth at which its names then stand."""
        opened: dict[Path, int] = {}
        homes = [(around, self._paths_meant(scope, target)) for target in usings]
        homes += ((around[:depth], self._nominated_in(around[:depth], files)) for depth in range(len(around) + 1))
        for home, paths in homes:
            for path in (*paths, *(inner for outer in paths for inner in self._nominated_in(outer, files))):
                shared = next((i for i, pair in enumerate(zip(home, path, strict=False)) if pair[0] != pair[1]), None)
                depth = min(len(home), len(path)) if shared is None else shared
                opened[path] = max(opened.get(path, 0), depth)
        return opened

    def _nominated_in(self, home: Path, files: int) -> list[Path]:
        by_home = self._directives(files)
        found = list(dict.fromkeys(by_home.get(home, ())))
        for path in found:
            found += [inner for inner in dict.fromkeys(by_home.get(path, ())) if inner not in found]
        return found

    @remembered
    def _directives(self, files: int) -> dict[Path, list[Path]]:
        by_home: dict[Path, list[Path]] = defaultdict(list)
        holders = [unit for unit in self._project.mentioning_among("using", files) if unit.mentions("namespace")]
        for unit in (*holders, self._index.model):
            for directive in self._index.using_directives(unit):
                by_home[directive.scope.namespace] += self._paths_meant(directive.scope, directive.target)
        return dict(by_home)

    def _paths_meant(self, scope: Scope, target: Path) -> list[Path]:
        """Nothing is declared in a namespace that does not exist, so every one that may be meant is tried."""
        files = 0 if scope.unit is self._index.model else self._project.includes.closure(scope.unit)
        named = (each for symbols in self._by_path(files, target[0]).values() for each in symbols) if target else ()
        target = next(((*each.target, *target[1:]) for each in named if isinstance(each, NamespaceAlias)), target)
        return [scope.namespace[:depth] + target for depth in range(len(scope.namespace) + 1)]

    @remembered
    def has_namespace(self, files: int, path: Path) -> bool:
        """Whether some files declare anything in a namespace whose path ends in this one, or in one inside it."""
        holders = (unit for unit in self._project.mentioning_among(path[-1], files) if unit.mentions("namespace"))
        around = {item.namespace.path for unit in holders for item in self._index.region(unit).unnoted_items}
        return any(each[at : at + len(path)] == path for each in around for at in range(len(each)))

    def in_other_namespaces(self, unit: Unit, name: str, found: tuple[Symbol, ...]) -> list[Symbol]:
        """The functions in sight that only lookup by a call's arguments could add."""
        files = 0 if unit is self._index.model else self._project.includes.closure(unit)
        visible = (each for path, symbols in self._by_path(files, name).items() if path for each in symbols)
        return [each for each in visible if type(each) is Function and each not in found and not each.head.qualifier]

    @remembered
    def in_sight(self, unit: Unit, name: str) -> list[Symbol]:
        """What a file and those that it includes declare by a name, in any namespace but a template library's."""
        return self.declared(name, self._project.includes.closure(unit) & ~self._project.template_libraries)

    @remembered
    def class_of(self, member: Symbol) -> Class | None:
        """The class of a member, whether it is defined inside the class or outside."""
        qualifier = member.head.qualifier
        if member.owner or not qualifier:
            return member.owner
        for count in range(1, len(qualifier) + 1):
            record = _first_class(self.find(member.scope, qualifier[: count - 1], qualifier[count - 1], ()))
            if record:
                for name in qualifier[count:]:
                    record = record and _first_class(self._index.members(record, name))
                    if record and not record.has_body:  # as `Outer::Impl` is, in another file
                        record = _first_class(self.definitions(record)) or record
                return record
        return None

    @remembered
    def definitions(self, declared: Symbol) -> list[Symbol]:
        """What a prototype, an `extern` or a class's declaration stands for: its namesakes with a body, or a value."""
        if declared.is_model:
            return [declared] * declared.has_body
        if _defines(declared):
            return [declared]
        files = self.compiled_with(declared.unit) if declared.is_private else EVERY_FILE
        namesakes = (each for each in self.declared(declared.name, files) if type(each) is type(declared))
        found = [each for each in namesakes if _defines(each) and self._is_same_entity(declared, each)]
        return self._nearest(declared.unit, found)

    def undeclared(self, scope: Scope, qualifier: Path, name: str) -> tuple[Symbol, ...]:
        """The functions that a call may link to, though the header that declares them is not in sight."""
        if name.startswith(_RESERVED) or qualifier[:1] == ("std",) or scope.unit is self._index.model:
            return ()
        found = self._among(self._linkable(name), scope, qualifier, (), 0)
        return tuple(self._nearest(scope.unit, found))

    @remembered
    def _linkable(self, name: str) -> dict[Path, list[Symbol]]:
        sources = union(unit.bit for unit in self._project.mentioning(name) if not unit.is_header)
        functions = (each for each in self.declared(name, sources) if type(each) is Function)
        return _grouped(each for each in functions if each.has_body and not each.is_private and not each.is_template)

    def _is_same_entity(self, declared: Symbol, defined: Symbol) -> bool:
        if type(declared) is Class and declared.head.arguments is None and defined.head.arguments is not None:
            return False  # A template that is only declared is not defined by its specialisations.
        if declared.owner:
            return defined.head.qualifier[-1:] == (declared.owner.name,) and self.class_of(defined) in self._same(
                declared.owner
            )
        is_linked = not defined.is_private or self.compiled_with(defined.unit) >> declared.unit.index & 1
        is_plain_c = not declared.path and "extern" in defined.specifiers
        return bool(is_linked) and (defined.path == declared.path or is_plain_c)

    def _same(self, record: Class) -> Iterator[Class | None]:
        """A class, and its other specialisations: a method's qualifier is not told from theirs."""
        yield record
        if record.head.arguments:
            yield _first_class(self.find(record.scope, (), record.name, ()))

    def _nearest(self, unit: Unit, symbols: list[Symbol]) -> list[Symbol]:
        """Several programs in one tree may each define a name. Those that include the declaration come first."""
        if len(symbols) < 2:
            return symbols
        includers = self._project.includes.ancestors(unit) | self._project.includes.closure(unit)
        symbols = [each for each in symbols if includers >> each.unit.index & 1] or symbols
        closest: dict[str, int] = defaultdict(int)
        for each in symbols:
            closest[_signature(each)] = max(closest[_signature(each)], _closeness(unit, each.unit))
        return [each for each in symbols if _closeness(unit, each.unit) == closest[_signature(each)]]

    @remembered
    def specialisations(self, primary: Symbol) -> list[Symbol]:
        """Those of a class, variable or function template, wherever they are."""
        if primary.owner:
            namesakes = self._index.members(primary.owner, primary.name)
        elif primary.is_model:
            namesakes = self._modelled(primary.name).get(primary.path, [])
        else:
            namesakes = self._by_path(self.compiled_with(primary.unit), primary.name).get(primary.path, [])
        return [each for each in namesakes if type(each) is type(primary) and is_specialisation(each)]


def is_specialisation(symbol: Symbol) -> bool:
    return symbol.is_specialisation if isinstance(symbol, Function) else symbol.head.arguments is not None


def _closeness(one: Unit, other: Unit) -> int:
    return nearness(one, other) + (one is other)


def _signature(symbol: Symbol) -> str:
    return "".join(symbol.region.declarations[symbol.offset : symbol.head.rest].split())


def _defines(symbol: Symbol) -> bool:
    if isinstance(symbol, Variable):
        is_declaration = "extern" in symbol.specifiers or (symbol.owner is not None and not symbol.is_field)
        return not is_declaration or any(each.value for each, _ in symbol.declarations)
    return symbol.has_body


def _first_class(symbols: Iterable[Symbol]) -> Class | None:
    classes = [each for each in symbols if type(each) is Class]
    return min(classes, key=lambda each: (each.head.arguments is not None, not each.has_body), default=None)


def _grouped(symbols: Iterable[Symbol]) -> dict[Path, list[Symbol]]:
    by_path: dict[Path, list[Symbol]] = {}
    for each in symbols:
        if not isinstance(each, Instantiation | UsingNamespace):
            by_path.setdefault(each.scope.namespace if isinstance(each, Using) else each.path, []).append(each)
    return by_path


def lookup_of(project: "Project") -> Lookup:
    return project.lasting(Lookup)
