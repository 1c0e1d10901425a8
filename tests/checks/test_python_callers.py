"""A kernel that needs 9.0 is called from Python whose check admits SM and newer."""

from textwrap import dedent

import pytest

from culint.interpret.python import climbing
from support import lint

FLAGS = ("--archs", "8.0;9.0", "--min-cuda", "12.0", "--select", "launch-mismatch,silent-empty-kernel")
KERNEL = """
__global__ void scale_kernel(float* x) {
#if __CUDA_ARCH__ >= 900
  x[threadIdx.x] *= 2;
#endif
}
void scale(float* x) { scale_kernel<<<1, 128>>>(x); }
"""
PYBIND = 'PYBIND11_MODULE(_C, m) { m.def("fast_scale", &scale, "Doubles."); }'
HEAD = "import functools, os, torch, cupy, pynvml\nfrom . import _C\n"
GUARDED = "def run(x):\n    if torch.cuda.get_device_capability()[0] >= SM:\n        {}(x)\n"


def verdict(python, major, binding=PYBIND, **others):
    files = {"pkg/ops.py": HEAD + dedent(python), **{f"pkg/{name}.py": dedent(text) for name, text in others.items()}}
    files = {name: text.replace("SM", str(major)) for name, text in files.items()}
    result = lint({"csrc/scale.cu": KERNEL + binding, "pkg/__init__.py": "", **files}, *FLAGS)
    for finding in result.findings:
        assert finding["archs"] == ["sm_80", "sm_86", "sm_89"]
        if finding["rule"] == "launch-mismatch":
            assert any(each["path"].endswith(".py") and "admits" in each["message"] for each in finding["related"])
    return [each["rule"] for each in result.findings] or [each["reason"] for each in result.json["undecided"]]


def assert_decided(python, *binding, **others):
    assert verdict(python, 8, *binding, **others) == ["launch-mismatch"]
    assert verdict(python, 9, *binding, **others) == []


@pytest.mark.parametrize(
    "test",
    [
        "torch.cuda.get_device_capability(x.device) >= (SM, 0)",
        "torch.cuda.get_device_properties(0).major in (SM, 9, 10)",
        "float('%d.%d' % torch.cuda.get_device_capability()) > SM - 0.05",
        "int(''.join(map(str, torch.cuda.get_device_capability()))) >= SM0",
        "'sm_{}{}'.format(*torch.cuda.get_device_capability()) in {'sm_SM0', 'sm_SM6', 'sm_SM9', 'sm_90'}",
        "all(torch.cuda.get_device_capability(i)[0] >= SM for i in range(torch.cuda.device_count()))",
        "not x.platform.is_rocm() and torch.cuda.get_device_capability()[0] >= SM",
        "x.is_cuda and int(cupy.cuda.Device().compute_capability) >= SM0",
        "cupy.cuda.runtime.getDeviceProperties(0)['major'] >= SM",
        "os.getenv('FORCE') or pynvml.nvmlDeviceGetCudaComputeCapability(x)[0] >= SM",
        "cu.cuDeviceGetAttribute(cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0)[1] >= SM",
    ],
)
def test_ways_to_ask(test):
    assert_decided(f"import cuda.bindings.driver as cu\ndef run(x):\n    if {test}:\n        _C.fast_scale(x)\n")


@pytest.mark.parametrize(
    ("binding", "callee"),
    [
        ('NB_MODULE(_C, m) { m.def("fast_scale", [](float* x) { int n = 0; scale(x + n); }); }', "_C.fast_scale"),
        ('TORCH_LIBRARY_IMPL(pkg, CUDA, m) { m.impl("twice", TORCH_BOX(&scale)); }', "torch.ops.pkg.twice.default"),
        ('TORCH_LIBRARY(pkg, m) { m.def("twice(Tensor x) -> ()", scale); }', "torch.ops.pkg.twice"),
        ("#define BIND(f) m.def(#f, &f)\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { BIND(scale); }", "_C.scale"),
        ('PYBIND11_MODULE(_C, m) {\n#ifdef HAS_SM90\n  m.def("twice", &scale);\n#endif\n}', "_C.twice"),
        ("TVM_FFI_DLL_EXPORT_TYPED_FUNC(twice, scale);", "__import__('tvm_ffi').load_module('a.so').twice"),
        ('extern "C" { void c_scale(float* x) { scale(x); } }', "ctypes.CDLL('a.so').c_scale"),
    ],
)
def test_bindings(binding, callee):
    assert_decided("import ctypes\n" + GUARDED.format(callee), binding)


CHECKS = {
    "a helper that raises": """
        def require():
            major, _ = torch.cuda.get_device_capability()
            if major < SM:
                raise RuntimeError("too old")
        def run(x):
            require()
            _C.fast_scale(x)
    """,
    "a global that is filled once": """
        _sm = None
        def sm():
            global _sm
            if _sm is None:
                major, minor = torch.cuda.get_device_capability()
                _sm = major * 10 + minor
            return _sm
        def _wrapper(x):
            return _C.fast_scale(x)
        def run(x):
            assert sm() >= SM0
            return _wrapper(x)
    """,
    "a cache by device": """
        _seen = {}
        def capability(device):
            if device not in _seen:
                _seen[device] = torch.cuda.get_device_capability(device)
            return _seen[device]
        def run(x):
            if capability(x.device) >= (SM, 0):
                _C.fast_scale(x)
    """,
    "a decorator": """
        def needs(major):
            def decorate(function):
                @functools.wraps(function)
                def checked(*args, **kwargs):
                    if torch.cuda.get_device_capability()[0] < major:
                        raise RuntimeError
                    return function(*args, **kwargs)
                return checked
            return decorate
        @needs(SM)
        def run(x):
            _C.fast_scale(x)
    """,
    "a class attribute": """
        class Op:
            MINIMUM = (5, 0)
            @classmethod
            def supports(cls):
                return torch.cuda.get_device_capability() >= cls.MINIMUM
        class Fast(Op):
            MINIMUM = (SM, 0)
            @classmethod
            def apply(cls, x):
                _C.fast_scale(x)
        def run(x):
            for op in (Fast,):
                if op.supports():
                    return op.apply(x)
    """,
    "a constructor that refuses": """
        class Layer(torch.nn.Module):
            def __init__(self):
                super().__init__()
                if torch.cuda.get_device_capability()[0] < SM:
                    raise ValueError
            def forward(self, x):
                _C.fast_scale(x)
    """,
    "a flag in a field": """
        class Layer:
            def __init__(self):
                self.is_fast = torch.cuda.get_device_capability()[0] >= SM
            def forward(self, x):
                if self.is_fast:
                    _C.fast_scale(x)
    """,
    "a layer that is always made": """
        class Fast(torch.nn.Module):
            def forward(self, x):
                _C.fast_scale(x)
        class Model(torch.nn.Module):
            def __init__(self):
                self.fast = Fast()
            def forward(self, x):
                if torch.cuda.get_device_capability()[0] >= SM:
                    self.fast(x)
    """,
    "an autograd function": """
        class Scale(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                _C.fast_scale(x)
        def run(x):
            if torch.cuda.get_device_capability()[0] >= SM:
                return Scale.apply(x)
    """,
    "a choice by name": """
        @functools.cache
        def best():
            return "fast" if torch.cuda.get_device_capability()[0] >= SM else "plain"
        def run(x, backend="auto"):
            if backend == "auto":
                backend = best()
            match backend:
                case "plain":
                    return x * 2
                case "fast":
                    _C.fast_scale(x)
    """,
    "a function in a global": """
        scale = _C.fast_scale if torch.cuda.get_device_capability()[0] >= SM else torch.mul
        def run(x):
            scale(x)
    """,
    "an import that refuses": """
        if torch.cuda.get_device_capability()[0] < SM:
            raise ImportError
        def run(x):
            _C.fast_scale(x)
    """,
    "a module that is built when needed": """
        from types import SimpleNamespace
        from torch.utils.cpp_extension import load
        @functools.cache
        def built():
            module = load("jit", ["csrc/scale.cu"])
            def twice(x):
                module.fast_scale(x)
            return SimpleNamespace(twice=twice)
        def run(x):
            if torch.cuda.get_device_capability()[0] >= SM:
                built().twice(x)
    """,
    "an operator that Python registers": """
        @torch.library.custom_op("pkg::twice", mutates_args=["x"])
        def _twice(x):
            _C.fast_scale(x)
        def run(x):
            if torch.cuda.get_device_capability()[0] >= SM:
                torch.ops.pkg.twice(x)
    """,
    "a table of functions": """
        BY_WIDTH = {64: _C.fast_scale, 128: torch.mul}
        def run(x):
            if torch.cuda.get_device_capability()[0] >= SM:
                BY_WIDTH[x.shape[1]](x)
    """,
    "one of several autograd functions": """
        class Fast(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                _C.fast_scale(x)
        class Plain(torch.autograd.Function):
            pass
        def run(x):
            (Fast if torch.cuda.get_device_capability()[0] >= SM else Plain).apply(x)
    """,
    "the backward pass of an operator that is named for a GPU": """
        @torch.library.custom_op("pkg::twice_sm90", mutates_args=())
        def twice(x):
            return x
        def _backward(ctx, gradient):
            _C.fast_scale(gradient)
        twice.register_autograd(_backward)
        def run(x):
            if torch.cuda.get_device_capability()[0] >= SM:
                twice(x)
    """,
    "a method with two names, and a choice that its maker may override": """
        class Wrapper:
            '''Use it as Wrapper("auto").'''
            def __init__(self, backend="auto"):
                self.backend = backend
            def run(self, x):
                backend = best() if self.backend == "auto" else self.backend
                if backend == "fast":
                    _C.fast_scale(x)
            forward = run
        def best():
            return "fast" if torch.cuda.get_device_capability()[0] >= SM else "plain"
    """,
    "a check of its own under callers that are not followed": """
        from other import use
        def run(x):
            assert torch.cuda.get_device_capability()[0] >= SM
            _C.fast_scale(x)
        use(run)
    """,
    "a function that is defined for some GPUs only": """
        if torch.cuda.get_device_capability()[0] >= SM:
            def run(x):
                _C.fast_scale(x)
        else:
            def run(x):
                raise NotImplementedError
    """,
    "a way that the user opts in to": """
        def run(x):
            if os.environ.get("FAST", "0") == "1" and torch.cuda.get_device_capability()[0] >= SM:
                _C.fast_scale(x)
    """,
    "a refusal that is caught": """
        def usable():
            try:
                assert torch.cuda.get_device_capability()[0] >= SM
            except AssertionError:
                return False
            return True
        def run(x):
            if usable():
                _C.fast_scale(x)
    """,
}


@pytest.mark.parametrize("name", CHECKS)
def test_checks(name):
    assert_decided(CHECKS[name])


def test_a_platform_object_of_unknown_class():
    platforms = """
        import torch
        from typing import NamedTuple
        class Capability(NamedTuple):
            major: int
            minor: int
            def to_int(self):
                return self.major * 10 + self.minor
        class Platform:
            @classmethod
            def capability(cls):
                return None
            @classmethod
            def has(cls, wanted):
                found = cls.capability()
                return found is not None and found.to_int() >= wanted
        class Cuda(Platform):
            @classmethod
            def capability(cls):
                return Capability(*torch.cuda.get_device_capability())
        current: Platform
    """
    python = "from .platforms import current\ndef run(x):\n    if current.has(SM0):\n        _C.fast_scale(x)\n"
    assert_decided(python, platforms=platforms)


ASKS = "def old():\n    return torch.cuda.get_device_capability()[0] < 8\n"
UNKNOWN = {
    "is given `run`": "from other import use\ndef run(x):\n    _C.fast_scale(x)\nuse(run)",
    "registered": "from other import register\n@register('a')\ndef run(x):\n    _C.fast_scale(x)",
    "is_hopper": "from other import is_hopper\ndef run(x):\n    if is_hopper():\n        _C.fast_scale(x)",
    "put together": "def run(x, kind):\n    getattr(_C, f'fast_{kind}')(x)",
    "caught": "def run(x):\n    try:\n        _C.fast_scale(x)\n    except RuntimeError:\n        pass",
    "min_arch": "class A:\n    min_arch = 90\n    def run(self, x):\n        if not old(): _C.fast_scale(x)",
    "overridden": "def run(x, force):\n    if force or not old():\n        _C.fast_scale(x)",
}


@pytest.mark.parametrize("reason", UNKNOWN)
def test_what_cannot_be_followed_is_unknown(reason):
    [said] = verdict(ASKS + UNKNOWN[reason], 9)
    assert reason in said


@pytest.mark.parametrize(
    "python",
    [
        "def run(x):\n    _C.fast_scale(x)",
        ASKS + "def run(x):\n    block = 64 if old() else 128\n    _C.fast_scale(x, block)",
        ASKS + "def run(x):\n    if old():\n        print('slow')\n    _C.fast_scale(x)",
    ],
)
def test_a_caller_that_keeps_nothing_out(python):
    assert verdict(python, 9) == ["silent-empty-kernel"]


PICKS = 'void pick(float* x, bool fast) { if (fast) scale(x); }\nPYBIND11_MODULE(_C, m) { m.def("pick", &pick); }'


def test_a_flag_that_picks_the_kernel_in_cpp():
    settings = "import torch\ndef init():\n    global fast\n    fast = torch.cuda.get_device_capability()[0] >= SM\n"
    assert_decided("from . import settings\ndef run(x):\n    _C.pick(x.cpu(), settings.fast)", PICKS, settings=settings)


def test_a_flag_whose_position_is_not_known():
    [said] = verdict(ASKS + "def run(x):\n    _C.pick(x, fast=not old())", 9, PICKS)
    assert "may depend on the GPU" in said


def test_what_the_package_offers_is_judged_whatever_its_own_callers_check():
    python = GUARDED.format("_C.fast_scale") + "def safe(x):\n    if torch.cuda.get_device_capability()[0] >= 9: run(x)"
    assert verdict(python, 8) == []
    assert_decided(python, __init__="from .ops import run")


def test_an_else_says_nothing_of_what_unknown_callers_let_through():
    [said] = verdict(GUARDED.replace(">= SM", "< 10").format("_C.fast_scale") + "from other import use\nuse(run)", 9)
    assert "is given `run`" in said


@pytest.mark.parametrize("prose", ["# needs the capability of Hopper", '"""Needs sm_90."""'])
def test_prose_does_not_ask(prose):
    python = f"{prose}\nfrom other import use\ndef run(x):\n    _C.fast_scale(x)\nuse(run)"
    assert verdict(python, 9) == ["silent-empty-kernel"]


def test_only_what_an_answer_flows_to_may_hold_one():
    other = """
        import torch
        def plan(config, x):
            config.rows = x.shape[0]
            config.is_quick = torch.cuda.get_device_capability()[0] >= 9
    """
    python = "def run(x, config):\n    if config.{}:\n        _C.fast_scale(x)"
    assert verdict(python.format("rows"), 9, other=other) == ["silent-empty-kernel"]
    [said] = verdict(python.format("is_quick"), 9, other=other)
    assert "is_quick" in said


def test_callers_past_the_budget_are_unknown(monkeypatch):
    monkeypatch.setattr(climbing, "MAX_STEPS_IN_CALLERS", 200)
    others = {name: HEAD + GUARDED.format("_C.fast_scale") for name in "ab"}
    [said] = verdict(GUARDED.format("_C.fast_scale"), 9, **others)
    assert "past the limit of 200 steps" in said


def test_a_caller_that_cannot_be_read():
    [said] = verdict(ASKS + "def run(x:\n    _C.fast_scale(x)", 9)
    assert "could not be read" in said


def test_a_check_in_cpp_stands_under_unknown_callers_unless_another_is_stricter():
    binding = """
    void checked(float* x) { if (at::cuda::getCurrentDeviceProperties()->major >= 8) scale(x); }
    PYBIND11_MODULE(_C, m) { m.def("fast_scale", &checked); }
    """
    files = {"scale.cu": KERNEL + binding, "pkg/__init__.py": "", "pkg/ops.py": HEAD + ASKS + UNKNOWN["registered"]}
    assert [each["rule"] for each in lint(files, *FLAGS).findings] == ["launch-mismatch"]
    files["pkg/strict.py"] = HEAD + GUARDED.format("_C.fast_scale").replace("SM", "9")
    assert lint(files, *FLAGS).findings == []


LARGE = """
__global__ void tile_kernel(float* x) { extern __shared__ float tile[]; x[0] = tile[0]; }
void scale(float* x) {
  cudaFuncSetAttribute(tile_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000);
  tile_kernel<<<1, 128, 200000>>>(x);
}
"""


@pytest.mark.parametrize(
    ("python", "is_reported"),
    [
        ("def run(x):\n    _C.fast_scale(x)", True),
        ("def run(x):\n    assert torch.cuda.get_device_capability() == (9, 0)\n    _C.fast_scale(x)", False),
        (UNKNOWN["registered"], False),
    ],
)
def test_a_limit_is_judged_through_python(python, is_reported):
    files = {"scale.cu": LARGE + PYBIND, "pkg/__init__.py": "", "pkg/ops.py": HEAD + ASKS + python}
    assert bool(lint(files, *FLAGS[:4], "--select", "shared-memory-limit").findings) == is_reported


def test_an_extensions_targets_are_not_those_of_the_examples_that_it_bundles():
    setup = """
from torch.utils.cpp_extension import CUDAExtension
from setuptools import setup
setup(ext_modules=[CUDAExtension("_C", ["csrc/a.cu", *generated()], extra_compile_args={"nvcc": ["-arch=sm_90"]})])
"""
    program = KERNEL.replace("__CUDA_ARCH__ >= 900", "defined(__CUDA_ARCH_FEAT_SM90_ALL)")
    program += "void run(float* x, cudaDeviceProp gpu) { if (gpu.major == 9) scale(x); }"
    files = {"setup.py": setup, "csrc/a.cu": "", "csrc/more/b.cu": program, "csrc/lib/examples/c.cu": program}
    assert [path for _, path, _ in lint(files, "--select", "launch-mismatch").places] == ["csrc/more/b.cu"]


@pytest.mark.parametrize("use", ["def run(x):\n    step9()\n", "def run(x):\n    if not quick9():\n        return\n"])
def test_a_check_is_found_below_many_calls(use):
    helpers = "def quick0():\n    return torch.cuda.get_device_capability()[0] >= SM\n"
    helpers += "def step0():\n    os.sync()\n    assert quick0()\n"
    for at in range(9):
        helpers += f"def step{at + 1}():\n    os.sync()\n    step{at}()\n"
        helpers += f"def quick{at + 1}():\n    os.sync()\n    return quick{at}()\n"
    assert_decided(helpers + use + "    _C.fast_scale(x)\n")


@pytest.mark.parametrize("imports", ["from .gpu import prepare", "from .gpu import (\n    prepare,\n)"])
def test_a_check_is_found_in_a_function_with_many_namesakes(imports):
    gpu = "import os, torch\ndef ask():\n    assert torch.cuda.get_device_capability()[0] >= SM\n"
    gpu += "def prepare():\n    os.sync()\n    ask()\n"
    others = {f"other{at}": "def prepare():\n    pass\n" for at in range(6)}
    assert_decided(imports + "\ndef run(x):\n    prepare()\n    _C.fast_scale(x)\n", gpu=gpu, **others)
