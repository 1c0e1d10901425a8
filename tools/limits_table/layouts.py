"""The size and alignment of the toolkit's value types, read from a compiler's complaints about an undefined class."""

import re
import subprocess
from collections import defaultdict

from culint.cuda.toolkits import Version
from tools.nvidia_packages import PACKAGED_TOOLKITS
from tools.surface_table import preprocess
from tools.surface_table.declarations import Declarations

_HEADERS = ("cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_fp6.h", "cuda_fp4.h", "cuComplex.h", "cuda_awbarrier.h")
_DEFINING_FILES = re.compile(r"vector_types|cuda_[bf][fp]\d|cuComplex|cuda_awbarrier_primitives")
_HANDLES = ("cudaTextureObject_t", "cudaSurfaceObject_t", "cudaStream_t", "cudaEvent_t", "cudaError_t")
_COMPLAINT = re.compile(r"'Probe<(\d+), (\d+), (.*)> of_(\w+)' has incomplete type")


def layouts() -> dict[str, dict[str, object]]:
    """A type is listed only if every release that has it agrees. An alias names the class that it stands for."""
    answers: defaultdict[str, set[tuple[int, int, str]]] = defaultdict(set)
    for toolkit in PACKAGED_TOOLKITS:
        for size, alignment, meaning, name in _COMPLAINT.findall(_complaints(toolkit)):
            answers[name].add((int(size), int(alignment), meaning.strip()))
    agreed = {name: min(found) for name, found in sorted(answers.items()) if len({each[:2] for each in found}) == 1}
    aliases = {name: meaning for name, (_, _, meaning) in agreed.items() if meaning != name and meaning in agreed}
    return {
        "types": {name: [size, alignment] for name, (size, alignment, _) in agreed.items() if name not in aliases},
        "aliases": dict(aliases),
    }


def _complaints(toolkit: Version) -> str:
    folder = preprocess.runtime_folder(toolkit)
    source = preprocess.run(toolkit, None, [name for name in _HEADERS if (folder / name).exists()]).stdout
    defining = [path for path in folder.iterdir() if _DEFINING_FILES.match(path.name)]
    declared = Declarations(preprocess.text_from(defining, source))
    names = [name for name in (*declared.names, *_HANDLES) if name.isidentifier() and name not in declared.signatures]
    source += "template <int, int, class> struct Probe;\n"
    source += "".join(f"Probe<sizeof({name}), alignof({name}), {name}> of_{name};\n" for name in names)
    command = ["env", "LC_ALL=C", "g++", "-fsyntax-only", "-x", "c++", "-w", "-fno-diagnostics-show-caret", "-"]
    return subprocess.run(command, input=source, capture_output=True, encoding="latin-1", check=False).stderr
