"""From the facts of every release to the table's files, which list only what some configuration lacks."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import TypeAlias

from culint.cuda.configs import HOST, NVCC, OF_TARGET, OF_TOOLKIT, Configs, of_toolkits
from culint.cuda.overloads import NEWEST
from culint.cuda.surface_availability import parse_passes
from culint.cuda.toolkits import TARGETS, Version, can_compile
from tools.nvidia_packages import PACKAGED_TOOLKITS
from tools.surface_table.measure import Fact

# What each entry belongs to, then an availability, then the entries.
Table: TypeAlias = defaultdict[str, defaultdict[str, list[str]]]

_EVERYWHERE = of_toolkits(PACKAGED_TOOLKITS) & NVCC
_GLOBAL_API = re.compile(r"cuda[A-Z]|cu[A-Z]|CU[a-z_]|CUDA_|CUDART_|PFN_cu")
_INTRINSIC = re.compile(
    r"__[a-z]|__NV_[A-Z0-9]+(_|$)|atomic[A-Z]|h2?[a-z]+\d*(_approx)?$|make_|operator|nv_|tex\w|surf\w|\w+4_(16|32)a$"
)
# Helpers, include guards, and names that the compiler or the C library declares when the headers do not.
_INTERNAL = re.compile(
    r"internal|_impl|_simpl|_stub|_helper|_enable_if|^__(nv_)?(cuda|cg|itex|isurf|tex|surf)|_H(PP)?_*$|_pt(sz|ds)$"
    r"|^__.*Atomic|^__NV_(SILENCE|GLIBC|TL)|^THRUST_PP_|DETAIL|^(__noinline__|__assert_fail)$"
)
_LIBRARY_NAMESPACE = re.compile(
    r"cub(::Device\w+)?|thrust(::(cuda|system::cuda|system::cuda::experimental|cuda::experimental|async|mr))?"
    r"|cuda(::(std|ptx|mr|device|device::experimental))?|cooperative_groups(::experimental)?"
    r"|nvcuda::wmma(::precision|::experimental|::experimental::precision)?"
)
_LINE_WIDTH = 120


def tabulate(facts: Mapping[Fact, Configs]) -> dict[str, str]:
    """Each file's name and text."""
    tables: defaultdict[str, Table] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for file, (_, owner, entry), configs in _listed(facts):
        tables[file][owner][spell(configs)].append(entry)
    return {f"{file}.json": render(table) for file, table in tables.items()}


def listed_cccl_names(facts: Mapping[Fact, Configs]) -> list[Fact]:
    return sorted(fact for file, fact, _ in _listed(facts) if file == "cccl" and fact[1])


def _listed(facts: Mapping[Fact, Configs]) -> Iterator[tuple[str, Fact, Configs]]:
    overloads: defaultdict[str, dict[str, Configs]] = defaultdict(dict)
    for fact, configs in facts.items():
        kind, owner, entry = fact
        if kind == "overload":
            overloads[owner][entry] = configs
        elif kind == "prototype":
            if _file_of("", owner.partition("::")[0]):
                yield "prototypes", fact, configs
            elif configs & NEWEST:  # C's own, which its library declares where the toolkit does not.
                yield "prototypes", fact, _EVERYWHERE
        elif kind == "field":
            if _file_of("", owner) == "api" and facts["name", "", owner] & ~configs:
                yield "fields", fact, configs
        elif entry.startswith("operator") or owner.endswith(("Policy", "Dispatch", "KernelSource")):
            continue
        elif configs != _EVERYWHERE and (file := _file_of(owner, entry) if kind == "name" else f"{kind}s"):
            yield file, fact, configs
    prototyped = {owner for kind, owner, _ in facts if kind == "prototype"}
    for name, signatures in overloads.items():
        is_plain = name[0].islower() and not name.startswith("operator") and not _GLOBAL_API.match(name)
        if is_plain and "..." not in signatures and facts["name", "", name] == _EVERYWHERE:
            yield "standard", ("name", "", name), _EVERYWHERE
        if (
            _file_of("", name)
            and len(set(signatures.values())) > 1
            and not name.endswith("_raw")
            and name not in prototyped
        ):
            for signature, configs in signatures.items():
                yield "overloads", ("overload", name, signature), configs


def _file_of(namespace: str, name: str) -> str | None:
    """None for what is not part of the public interface."""
    if namespace:
        if not _LIBRARY_NAMESPACE.fullmatch(namespace) or name.startswith("_"):
            return None
        return "device" if namespace.startswith(("cooperative_groups", "nvcuda")) else "cccl"
    if _INTERNAL.search(name):
        return None
    if name.startswith(("CUB_", "THRUST_", "Cub")):
        return "cccl"
    return "api" if _GLOBAL_API.match(name) else "device" if _INTRINSIC.match(name) else None


@cache
def spell(configs: Configs) -> str:
    """The text that `parse_availability` reads. What holds for the first or last release goes on beyond it."""
    clauses: list[tuple[str | None, list[Version]]] = []
    for toolkit in PACKAGED_TOOLKITS:
        row = OF_TOOLKIT[toolkit] & NVCC
        previous = clauses[-1][0] if clauses else None
        passes = _spell_passes(configs & row, toolkit) if configs & row else None
        if clauses and (0 if previous is None else parse_passes(previous)) & row == configs & row:
            clauses[-1][1].append(toolkit)
        else:
            clauses.append((passes, [toolkit]))
    return "; ".join(
        f"{_spell_range(run, PACKAGED_TOOLKITS)} {passes}".strip() for passes, run in clauses if passes is not None
    )


def _spell_passes(configs: Configs, toolkit: Version) -> str:
    if configs == OF_TOOLKIT[toolkit] & NVCC:
        return ""
    targets = tuple(target for target in TARGETS if can_compile(toolkit, target))
    runs = [list(run) for inside, run in groupby(targets, lambda target: bool(configs & OF_TARGET[target])) if inside]
    return " ".join([*(["host"] if configs & HOST else []), *(_spell_range(run, targets) for run in runs)])


def _spell_range(run: Sequence[object], whole: Sequence[object]) -> str:
    first, last = ("" if run[0] == whole[0] else str(run[0])), ("" if run[-1] == whole[-1] else str(run[-1]))
    return first if first and first == last else f"{first}..{last}"


def render(table: Mapping[str, Mapping[str, list[str]]]) -> str:
    """JSON with each list filled into lines."""
    owners = []
    for owner, groups in sorted(table.items()):
        lists = [_render_list(availability, entries) for availability, entries in sorted(groups.items())]
        owners.append(f"  {json.dumps(owner)}: {{\n" + ",\n".join(lists) + "\n  }")
    return "{\n" + ",\n".join(owners) + "\n}\n"


def _render_list(availability: str, entries: list[str]) -> str:
    # NUL stands in for the spaces at which a line must not break.
    items = ", ".join(json.dumps(entry).replace(" ", "\0") for entry in sorted(entries))
    text = f'"{availability}": '.replace(" ", "\0") + f"[{items}]"
    lines = textwrap.wrap(
        text,
        _LINE_WIDTH,
        initial_indent=" " * 4,
        subsequent_indent=" " * 6,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ")
