"""What a script learns from the machine and does to it: the environment, PyTorch, other programs."""

import re
from typing import Any, NamedTuple

from culint.buildfiles.build_commands import Command, note_command, program_of
from culint.buildfiles.invocations import FROM_SETTINGS
from culint.buildfiles.ninja import is_ninja_file, note_ninja_file
from culint.buildfiles.python.idle_calls import IdleCalls, as_idle
from culint.buildfiles.python.library import Library
from culint.buildfiles.python.values import (
    UNKNOWN,
    Class,
    Function,
    Instance,
    Method,
    Module,
    PathText,
    RaisedError,
    Scope,
    Unknown,
    as_word,
    present,
)
from culint.buildfiles.runs import Run, nvcc_answer
from culint.buildfiles.spellings import OTHER_BACK_END, is_switch, names_arch_list
from culint.buildfiles.text import Text, traced
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK
from culint.cuda.toolkits import Version
from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles

CUDA_HOME = "/usr/local/cuda"
_TORCH = "torch.utils.cpp_extension."
_CONSTANTS: dict[str, object] = {
    "torch.__version__": "2.9.0",
    "torch.version.hip": None,
    _TORCH + "CUDA_HOME": CUDA_HOME,
    **dict.fromkeys((_TORCH + "ROCM_HOME", _TORCH + "HIP_HOME", _TORCH + "SYCL_HOME")),
    **dict.fromkeys((_TORCH + "IS_HIP_EXTENSION", _TORCH + "IS_WINDOWS"), False),
}
_NEEDS_DRIVER = re.compile(r"ctypes\.(CDLL|cdll\.LoadLibrary)|(pynvml|pycuda|GPUtil|cupy\.cuda|numba\.cuda)\.")
_HAS_ANOTHER_DEVICE = re.compile(r"torch\.(backends\.)?(mps|xpu|mtia|npu|musa|mlu)\.is_available")
_IMMUTABLE = (str, int, bool, PathText, type(None))
_LONG_CALL = 200
_DEVICE = Class("DeviceProperties", [UNKNOWN])
_PROCESS = Class("CompletedProcess", [Unknown("subprocess.result")])


class Assumptions(NamedTuple):
    """A script may keep its list for machines without a GPU, or its CUDA code behind a variable."""

    has_gpu: bool = True
    switches_on: bool = False
    # Whether its command line is unknown, rather than without options.
    has_options: bool = True
    # Tests that every toolkit fails are taken to pass.
    is_lenient: bool = False
    # Whether a variable for the list is set to "all", for a script that knows that word.
    wants_all: bool = False
    # The GPUs that it has, unless `archs` gives them.
    gpus: tuple[Version, ...] = ()


class Environment(dict[Any, Any]):
    """`os.environ`. The variables that the script has not set are asked of the run."""

    def __init__(self, run: Run, assumptions: Assumptions) -> None:
        self._assumptions = assumptions
        # What importing each module has set, which later calls into that module find.
        self.lasting: dict[str, dict[str, Any]] = {}
        self.reset(run)

    def reset(self, run: Run, module: str = "") -> None:
        self.run = run
        self.read_after_setting: set[str] = set()
        self.clear()
        for given in run.invocation.environment if run.invocation else ():
            self[given.name] = Text.traced(given.value, given.origins)
        self.update(self.lasting.get(module, {}))

    def lookup(self, name: Any, default: Any = None) -> Any:
        if not isinstance(name, str) or MARK in name:
            return UNKNOWN
        stated = self.run.getenv(name, default if isinstance(default, str) else "")
        if super().__contains__(name):
            self.read_after_setting.add(name)
            return super().__getitem__(name)
        if stated is None and name in ("CUDA_HOME", "CUDA_PATH"):
            return CUDA_HOME
        if stated is None and self._assumptions.switches_on and is_switch(name):
            return "1"
        if stated is None and self._assumptions.wants_all and names_arch_list(name):
            return "all"
        return default if stated is None else stated

    def __contains__(self, name: object) -> bool:
        return self.lookup(name) is not None

    def __getitem__(self, name: Any) -> Any:
        if (value := self.lookup(name)) is None:
            raise KeyError(name)
        return value


class Machine(Library):
    def __init__(self, run: Run, files: PythonFiles, file: PythonFile, assumptions: Assumptions) -> None:
        super().__init__(run, files, file)
        self.assumptions = assumptions
        self.is_lenient = assumptions.is_lenient
        self.environment = Environment(run, assumptions)
        self.idle_calls: IdleCalls = {}
        self.asked_for_gpu = False
        self.asked_for_options = False
        self._arguments = [file.path, "build_ext"]
        # The script's own replacement for PyTorch's `_write_ninja_file`.
        self.ninja_writer: Any = None

    def outside(self, name: str) -> Any:
        if name == "os.environ":
            return self.environment
        if name == "sys.argv":
            self.asked_for_options = True
            return UNKNOWN if self.assumptions.has_options else self._arguments
        if name == "torch.version.cuda":
            return str(self.run.toolkit())
        return _CONSTANTS[name] if name in _CONSTANTS else super().outside(name)

    def load(self, module: Module, name: str = "") -> Scope:
        if module.attributes is not None:
            return module.attributes
        before = dict(dict.items(self.environment))
        scope = super().load(module, name)
        changed = {key: value for key, value in dict.items(self.environment) if before.get(key) is not value}
        self.environment.lasting[module.path] = changed
        return scope

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, Unknown) and "cpp_extension" in owner.name and "ninja" in name:
            self.ninja_writer = value
        super().set_attribute(owner, name, value)

    def call_method(self, method: Method, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if method.owner is self.environment and method.name in ("get", "setdefault") and arguments:
            value = self.environment.lookup(arguments[0], arguments[1] if arguments[1:] else keywords.get("default"))
            if method.name == "setdefault":
                self.store(self.environment, arguments[0], value)
            return value
        self._watch_for_ninja(arguments)
        return super().call_method(method, arguments, keywords)

    def apply(self, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(callee, Function | Unknown) and self._watch_for_ninja(arguments):
            return UNKNOWN
        if not isinstance(callee, Function):
            return super().apply(callee, arguments, keywords)
        given = (*arguments, *keywords.values())
        if not all(type(each) in _IMMUTABLE or each is UNKNOWN for each in given):
            return super().apply(callee, arguments, keywords)
        return self._call_unless_idle(callee, arguments, keywords)

    def _call_unless_idle(self, function: Function, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """A script is run many times. A long call that only copied files, say, is not followed again."""
        run, key = self.run, (function.node, *arguments, *keywords.items())
        machine = run.invocation, self.assumptions
        if (earlier := self.idle_calls.get(key)) and earlier.machine in (None, machine):
            for path, name in earlier.unknown_globals:
                self.load(self.module(path))[name] = UNKNOWN
            return earlier.result
        steps, asked, called = run.steps, run.asked_for_toolkit, self.called
        run.asked_for_toolkit, self.called = False, {}
        try:
            result = super().apply(function, arguments, keywords)
        finally:
            entered, self.called, asks = self.called, called, run.asked_for_toolkit
            called.update(entered)
            run.asked_for_toolkit |= asked
        is_long = run.steps - steps > _LONG_CALL
        if is_long and not asks and (idle := as_idle(result, entered.values(), machine)):
            self.idle_calls[key] = idle
        return result

    def _watch_for_ninja(self, arguments: list[Any]) -> bool:
        """A ninja file that is passed to anything is on its way to the disk."""
        for argument in arguments:
            if isinstance(argument, str) and len(argument) > 40 and is_ninja_file(argument):
                note_ninja_file(self.run, argument, self.site)
                return True
        return False

    def call_outside(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if name == "os.getenv":
            return self.call_method(Method(self.environment, "get"), arguments, keywords)
        if name.startswith("torch.cuda."):
            return self._ask_gpu(name.removeprefix("torch.cuda."), arguments)
        if _HAS_ANOTHER_DEVICE.fullmatch(name):
            return False
        if _NEEDS_DRIVER.match(name) and (not name.startswith("ctypes") or "cuda" in as_word(arguments[0])):
            return self._ask_gpu("current_device", [])
        if name == "subprocess.result.communicate":
            return self._output, ""
        if name.startswith(("subprocess.", "os.popen", "os.system")) or name.endswith(".spawn"):
            return self._run_program(name, [*arguments, keywords.get("args")][0], keywords)
        if name == "shutil.which" and arguments[0] == "nvcc":
            return f"{CUDA_HOME}/bin/nvcc"
        if name == "shutil.which":
            return None if OTHER_BACK_END.match(arguments[0].removesuffix("cc")) else UNKNOWN
        if name == _TORCH + "_join_cuda_home":
            return "/".join([CUDA_HOME, *arguments])
        if name == _TORCH + "_find_cuda_home":
            return CUDA_HOME
        if name == _TORCH + "_is_cuda_file":
            return arguments[0].endswith((".cu", ".cuh"))
        return super().call_outside(name, arguments, keywords)

    def _ask_gpu(self, name: str, arguments: list[Any]) -> Any:
        """With `archs` set, the machine has those GPUs, for a script that builds for all that it finds."""
        self.asked_for_gpu = True
        has_gpu = self.assumptions.has_gpu
        archs = self.run.invocation.archs if self.run.invocation else ()
        gpus = list(dict.fromkeys(image.target.capability for image in archs)) or self.assumptions.gpus
        if name == "is_available":
            return has_gpu
        if name == "device_count":
            return len(gpus) or (UNKNOWN if has_gpu else 0)
        if name not in ("get_device_capability", "get_device_properties", "current_device"):
            return UNKNOWN
        if not has_gpu and not gpus:
            raise RaisedError
        if name == "get_device_capability" and gpus and self.is_counting and arguments:
            return tuple(traced(part, FROM_SETTINGS) if archs else part for part in gpus[arguments[0]])
        if len(self.assumptions.gpus) == 1 and name != "current_device":
            major, minor = gpus[0]
            return (major, minor) if "capability" in name else Instance(_DEVICE, {"major": major, "minor": minor})
        return UNKNOWN

    @property
    def is_counting(self) -> bool:
        """Whether the running function goes through all devices."""
        return any("device_count" in self.file.source(node) for node in self.running[-1:])

    def _run_program(self, name: str, command: Any, keywords: dict[str, Any]) -> Any:
        environment = keywords["env"] if isinstance(keywords.get("env"), dict) else self.environment
        exported = {
            key: value for key, value in dict.items(environment) if isinstance(key, str) and isinstance(value, str)
        }
        folder = absolute(self.run.folder, as_word(keywords.get("cwd") or "."))
        self._output: Any = UNKNOWN
        if isinstance(command, str):
            from culint.buildfiles.shell.interpreter import Shell

            output = Shell(self.run, folder, exported).output_of(command)
            self._output, words = UNKNOWN if MARK in output else output + "\n", command.split() or [""]
        else:
            items = self.items(command)
            # A definition that may not be passed is one of the ways in which the project is built.
            words = [as_word(present(item)) for item in items] or [""]
            if program_of(words[0]) == "nvcc":
                words = list(map(as_word, items))
            if program_of(words[0]) == "nvcc" and (answer := nvcc_answer(words, self.run.toolkit)):
                self._output = answer
            elif words == ["which", "nvcc"]:
                self._output = f"{CUDA_HOME}/bin/nvcc\n"
            else:
                note_command(self.run, Command(words, folder, exported, self.site))
        if program_of(words[0]) in ("nvidia-smi", "__nvcc_device_query"):
            self._ask_gpu("current_device", [])
        if name in ("subprocess.run", "subprocess.Popen"):
            status = UNKNOWN if self._output is UNKNOWN else 0
            return Instance(_PROCESS, {"stdout": self._output, "stderr": "", "returncode": status})
        return self._output if name.endswith(("output", "popen")) else UNKNOWN
