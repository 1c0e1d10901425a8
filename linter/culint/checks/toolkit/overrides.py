"""What a project declares for itself, which comes before anything that the table says."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from culint.checks.toolkit.expression_types import NOT_TYPES
from culint.cuda.configs import GRID, PLAIN_CXX, Configs, union
from culint.cuda.surface_types import QUALIFIERS, accepts, plain_type
from culint.cuda.truth import by_default, possibly
from culint.parse.lexical import occurrences
from culint.parse.outline import Function
from culint.preprocess.unit import Unit
from culint.source.files import UnreadableError

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_CCCL_FILES = ("/cub/version.cuh", "/thrust/version.h", "/cuda/std/version", "/cuda/std/__cccl/version.h")
_CCCL_FOLDER = re.compile(r"(?:^|/)(?:cccl|cub|thrust|libcudacxx)(?:/|$)")
_FETCHERS = ("fetchcontent_declare", r"cpm\w+package", "externalproject_add")
_FETCHES_CCCL = ("rapids_cpm_(?:cccl|thrust)", *(rf"{each}\s*\([^)]*\b(?:cccl|cub|thrust)\b" for each in _FETCHERS))
# PyTorch's atomics define this overload for the targets that lack it.
_TORCH_ATOMICS, _TORCH_SHIM = ("ATen/cuda/Atomic.cuh", "THC/THCAtomics.cuh"), "double*, double"
_WORD_BEFORE = re.compile(r"(\w+|\S)([\s*&]*)$")
_MARK_AFTER = re.compile(r"\s*(::|==|\)\s*\(|.?)", re.DOTALL)
_LOOK_BEHIND = 200


class Declaration(NamedTuple):
    unit: Unit
    offset: int
    function: Function | None  # if it is a function's definition

    @property
    def where(self) -> Configs:
        """The configurations that may see it."""
        project = self.unit.project
        kept = possibly(project.presence.at(self.unit, self.offset))
        return kept if kept and possibly(project.targets.possible(self.unit)) else 0

    def may_take(self, arguments: Sequence[str] | None) -> bool:
        if arguments is None or not self.function or re.search(r"[=<(.]", self.function.parameters):
            return True
        parameters = (re.findall(r"\w+|\S", parameter) for parameter in self.function.parameters.split(","))
        return accepts(", ".join(plain_type(words) for words in parameters if words), arguments)


class Overrides:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._families: dict[Unit, int] = {}
        self._declarations: dict[tuple[Unit, str], list[Declaration]] = {}

    def family(self, unit: Unit) -> int:
        """The files that share a translation unit with this one."""
        if unit not in self._families:
            includes = self._project.includes
            self._families[unit] = union(map(includes.closure, self._project.units_in(includes.ancestors(unit))))
        return self._families[unit]

    def relatives_mentioning(self, unit: Unit, word: str) -> list[Unit]:
        return self._project.mentioning_among(word, self.family(unit))

    def declarations(self, unit: Unit, name: str) -> list[Declaration]:
        """Those that a file can see. Macros are left to expansion."""
        found = []
        for other in self.relatives_mentioning(unit, "operator" if name.startswith("operator") else name):
            if (other, name) not in self._declarations:
                self._declarations[other, name] = list(_declarations_in(other, name))
            found += self._declarations[other, name]
        return found

    def provided(self, unit: Unit, name: str, namespace: str, arguments: Sequence[str] | None) -> Configs:
        """The configurations in which the project may have its own `name`. With a namespace, only one in that."""
        if name == "atomicAdd" and accepts(_TORCH_SHIM, arguments or ()) and self.includes_any(unit, _TORCH_ATOMICS):
            return GRID & ~PLAIN_CXX
        opens = re.compile(
            rf"\b(?:namespace|struct|class)\s+(?:\w+::)*{namespace.rpartition('::')[2]}\s*(?:::\w+\s*)*\{{"
        )
        return union(
            declaration.where
            for declaration in self.declarations(unit, name)
            if declaration.may_take(arguments) and (not namespace or opens.search(declaration.unit.outline.code))
        )

    def includes_any(self, unit: Unit, prefixes: tuple[str, ...]) -> bool:
        relatives = self._project.units_in(self.family(unit))
        return any(include.name.startswith(prefixes) for other in relatives for include in other.summary.includes)

    def is_built_with_hip(self, unit: Unit) -> bool:
        """Whether a file's translation units include HIP's or MUSA's headers even when no macro asks for them."""
        project = self._project
        return any(
            by_default(project.presence.of_arm(other, include.arm) & project.targets.possible(other))
            for other in project.units_in(project.includes.closure(unit))
            for include in other.summary.includes
            if include.name.startswith(("hip/", "musa_"))
        )

    def has_own_cccl(self, unit: Unit) -> bool:
        """Whether CUB, Thrust and libcu++ may come from somewhere other than the toolkit."""
        if self._brings_cccl:
            return True
        project = self._project
        folders = (folder for folder in project.targets.include_dirs(unit) if folder.startswith(project.root))
        return any(_CCCL_FOLDER.search(project.relative(path)) for path in (unit.path, *folders))

    @cached_property
    def _brings_cccl(self) -> bool:
        project = self._project
        return any(unit.path.replace("\\", "/").endswith(_CCCL_FILES) for unit in project.units) or any(
            map(self._fetches_cccl, project.build.inputs)
        )

    def _fetches_cccl(self, path: str) -> bool:
        try:
            text = self._project.files[path].text.lower()
        except UnreadableError:  # The build also depends on files being absent.
            return False
        return any(re.search(pattern, text) for pattern in _FETCHES_CCCL)


def _declarations_in(unit: Unit, name: str) -> Iterator[Declaration]:
    outline = unit.outline
    defined = {function.name_start: function for function in outline.by_name.get(name, ())}
    yield from (Declaration(unit, offset, function) for offset, function in defined.items())
    for offset in occurrences(name, outline.code):
        function = outline.function_at(offset)
        if offset not in defined and not (function and offset > function.name_start) and _declares(unit, name, offset):
            yield Declaration(unit, offset, None)


def _declares(unit: Unit, name: str, offset: int) -> bool:
    """Whether a name outside any function is being declared. In doubt it is, which can only hide a finding."""
    code = unit.outline.code
    before = _WORD_BEFORE.search(code[max(0, offset - _LOOK_BEHIND) : offset].rstrip()[-60:])
    marks = _MARK_AFTER.match(code, offset + len(name))
    word, stars, after = before[1] if before else "", before[2] if before else "", marks[1] if marks else ""
    record = unit.outline.record_at(offset)
    if record and record.keyword == "enum" and word in ("{", ","):
        return True
    if record and record.name == name and offset < record.body_start:  # whatever attributes stand before the name
        return True
    if word in ("struct", "class", "union", "enum"):
        return after in ("{", ";", ":") or code.startswith("final", offset + len(name) + 1)
    if word == "using":
        return after == "="
    if word == ":":  # `using other::name;`
        start, _ = unit.outline.statement_around(offset)
        return after == ";" and bool(
            re.match(r"\s*using\s+(?!(?:::)?(?:cub|thrust|cuda|nvcuda)::)\w+::", code[start:offset])
        )
    if word == "(":
        return "*" in stars and after.endswith("(")
    is_type = word in (">", "}") or (
        word.isidentifier() and word not in NOT_TYPES and (stars or word not in QUALIFIERS)
    )
    return bool(is_type) and after in ("(", "=", ";", "[", "{")
