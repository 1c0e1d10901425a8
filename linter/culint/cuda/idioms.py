"""What well-known functions and macros of the toolkit, the C++ library and common frameworks do, by name."""

import re
from functools import cache


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEVER_RETURN = _names("""
    __trap __brkpt __builtin_trap __assert_fail __assertfail abort exit _Exit quick_exit terminate AT_ERROR
    C10_THROW_ERROR TVM_FFI_THROW TVM_FFI_LOG_AND_THROW CUTE_INVALID_CONTROL_PATH CUTE_RUNTIME_ASSERT
    CUTLASS_NOT_IMPLEMENTED
""")

# What may end a path, and so narrow what is known on the rest of it.
WAYS_OUT = NEVER_RETURN | {"__culint_check", "__culint_stop", "assert"}
RETURNS_STATUS = re.compile(r"(?:cuda|cu|nccl|cublas|cudnn|nvrtc)[A-Z]")

TYPE_TESTS = _names("is_same is_same_v same_as")

# True in one thread of every launch.
FIRST_THREAD = _names("thread0 block0")


# GoogleTest's macros for a test with a fixture, the method that they define, and what runs before that.
TESTS_WITH_FIXTURE = _names("TEST_F TEST_P TYPED_TEST TYPED_TEST_P")
BODY_OF_A_TEST = "TestBody"
SETTING_UP_A_TEST = ("SetUp", "SetUpTestSuite", "SetUpTestCase")

# Status codes whose header is not in sight.
SUCCESS = re.compile(r"\w*(?:Success|SUCCESS)")
FAILURE = re.compile(r"(?:cuda|k)Error\w+|\w+_(?:ERROR_\w+|NOT_SUPPORTED|ARCH_MISMATCH|FAILURE)")
SPECIAL_TREATMENT = _names("cerr cout printf fprintf puts fputs") | {"a launch"}
COMPLAINT = re.compile(r"f?printf|f?puts|\w*(?:WARN|[wW]arn)\w*")


# Device calls that by themselves produce no result.
NOT_WORK = re.compile(
    r"v?printf|__syncthreads\w*|__syncwarp|__threadfence\w*|__builtin_(?:unreachable|assume\w*|expect)|__nanosleep"
    r"|cudaGridDependencySynchronize|cudaTriggerProgrammaticLaunchCompletion|this_(?:thread_block|grid|cluster)"
    r"|(?:__|h2?)?(?:r?sqrt|exp|log|pow|fabs|fma|fmin|fmax|tanh|sin|cos|erf|floor|ceil|round|rint|fdivide|saturate)\d*f?"
    r"|__(?:u?int|float|half|bfloat16|low|high)2?(?:2|_as_)\w+|__[fh](?:add|sub|mul|div|fma|min|max|maf)2?(?:_r[nzud])?"
    r"|f?min|f?max|abs|__ldg|__shfl\w*|make_(?:u?int|float|half)\d|thread_rank|sync|\w*(?:UNUSED|[uU]nused)\w*"
)
PTX_THAT_IS_NOT_WORK = ("griddepcontrol", "bar", "fence", "membar", "prefetch", "nanosleep", "mov", "exit")
# A load that waits for another thread is work.
PTX_LOAD = re.compile(r"ld(?:u|matrix)?\b(?!.*\.(?:acquire|volatile|relaxed|mmio))")
PTX_THAT_TRAPS = ("trap", "brkpt")

# Take a kernel, and then its arguments.
TYPED_LAUNCHERS = _names("cudaLaunchKernelEx")
# Take a kernel without running it.
NOT_A_LAUNCH = re.compile(r"cu(?:da)?(?:Func|Occupancy|GetFuncBySymbol|GetKernel|KernelSet)\w*|\w*[oO]ccupancy\w*")
# Algorithms of Thrust and CUB whose kernel does nothing but call a functor.
RUNS_A_FUNCTOR = _names("for_each for_each_n ForEach ForEachN Bulk")
# The methods through which CUTLASS launches a kernel.
LAUNCHING_METHODS = _names("run operator()")
# The methods that CUTLASS's generic kernels call.
RUN_BY_CUTLASS = _names("invoke operator()")
# A predicate that describes its argument, such as `is_contiguous`, as opposed to one that grants something.
DESCRIBES_DATA = re.compile(
    r"(?i)(?!.*(?:support|avail|enable|allow|usable|capab|eligib|compat|valid|ok|dev|gpu|fast|ready))(?:\w*_)?(?:is|are)_?[a-z]\w*|getenv"
)
# A member that grants a feature, which whoever set it may have asked the GPU about.
SOUNDS_LIKE_SWITCH = re.compile(r"(?i)^_?(?:use|can|enable|allow)_?[a-z]|support|available|enabled")
SOUNDS_LIKE_LAUNCH = re.compile(r"launch|run|call|doit|invoke|exec|kernel_?node", re.IGNORECASE)
FUNCTION_ATTRIBUTES = "cudaFuncGetAttributes"
# Store ten times the `ptxVersion` of the file's own code in their argument.
CUB_PTX_VERSION = _names("PtxVersion PtxVersionUncached")

SOUNDS_LIKE_CHECK = re.compile(
    r"CHECK|ASSERT|REQUIRE|ENFORCE|ENSURE|VERIFY|EXPECT|THROW|ERROR|FATAL|FAIL|ABORT|DIE|RAISE|PANIC|SKIP|UNSUPPORTED|UNREACHABLE"
    r"|REFUSE|REJECT|BAIL|EXIT",
    re.IGNORECASE,
)
CHECKS_A_STATUS = re.compile(r"(?:STATUS|ERROR_CODE)_CHECK|CHECK_(?:STATUS|ERROR_CODE)")
NEVER_A_CHECK = re.compile(
    r"\w*printf|puts|cuda[A-Z]\w*|cu[A-Z]\w*|\w*(?:WARN|INFO|DEBUG|UNUSED|LAUNCH_CHECK)\w*|mem(?:set|cpy)"
)

PROPERTIES_TYPES = _names("cudaDeviceProp")
PROPERTIES_GETTERS = _names("getCurrentDeviceProperties getDeviceProperties get_device_prop")
PROPERTIES_FILLERS = _names("cudaGetDeviceProperties cudaGetDeviceProperties_v2")
# Parts of the words by which plain C++ gets at a GPU's properties: their type, their getters and their headers.
SIGNS_OF_PROPERTIES = ("eviceProp", "evice_prop", "cuda_runtime", "CUDAContext", "cuDevice", "cudaDevAttr", "CU_DEVICE")
TELLS_GPUS_APART = re.compile(r"shared_?mem|^name$|launch|support", re.IGNORECASE)
ATTRIBUTES = {
    "cudaDevAttrComputeCapabilityMajor": "major",
    "cudaDevAttrComputeCapabilityMinor": "minor",
    "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR": "major",
    "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR": "minor",
}
ATTRIBUTE_PREFIXES = ("cudaDevAttr", "CU_DEVICE_ATTRIBUTE_", "cudaFuncAttribute", "cudaLaunchAttribute")
# The fields of `GpuLimits`, by those of `cudaDeviceProp` and by the attributes that give them.
LIMITS = {
    **dict.fromkeys(
        _names("""sharedMemPerBlockOptin cudaDevAttrMaxSharedMemoryPerBlockOptin
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"""),
        "shared_opt_in",
    ),
    **dict.fromkeys(
        _names("""sharedMemPerMultiprocessor cudaDevAttrMaxSharedMemoryPerMultiprocessor
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR"""),
        "shared_per_sm",
    ),
    **dict.fromkeys(_names("clusterLaunch cudaDevAttrClusterLaunch CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH"), "cluster"),
    "CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED": "cluster",  # both came with 9.0
}
ATTRIBUTE_GETTERS = _names("cudaDeviceGetAttribute cuDeviceGetAttribute")
VERSION_GETTERS = _names("cudaRuntimeGetVersion cudaDriverGetVersion cuDriverGetVersion")
CAPABILITY_GETTER = "cuDeviceComputeCapability"
TEMPLATE_LIBRARY = re.compile(
    r"[/\\](?:include[/\\](?:cutlass|cute|cub|thrust|cuda|cccl)|(cub|thrust)(?:[-_][^/\\]*)?[/\\]\1)[/\\]"
)
# CUTLASS's classes that put a kernel together. Their arguments say more than the types that they work out.
KERNEL_BUILDER = re.compile(r"CollectiveBuilder|Default\w*(?:Gemm|Conv)\w*")
# A function that mentions none of these learns nothing about the GPU by itself.
CAPABILITY_WORDS = _names("major minor ptxVersion binaryVersion __CUDA_ARCH_LIST__ __culint_arch_list") | {
    *ATTRIBUTES,
    *ATTRIBUTE_GETTERS,
    *LIMITS,
    CAPABILITY_GETTER,
    *CUB_PTX_VERSION,
}

_SOUNDS_LIKE_CAPABILITY = re.compile(
    r"(?:^|_)(?:sm_?\d{2,3}[afx]?|sm\d|cc|arch|architecture|major|minor|capability|cap|compute_?\d+|ptx|tma|wgmma|tcgen05)(?:_|$)"
    r"|^sm$|sm_(?:ver|arch|num$)|pascal|volta|turing|ampere|hopper|blackwell|(?:^|_)ada(?:_|$)|tensor_cores?"
)
_NAMES_A_LAYOUT = re.compile(r"(?:row|col|column|k|mn?|n)_major|major_(?:mode|order|axis|dim)")


@cache
def sounds_like_capability(name: str) -> bool:
    """Whether a value or function of unseen origin may well carry the GPU's capability."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    return bool(_SOUNDS_LIKE_CAPABILITY.search(words)) and not _NAMES_A_LAYOUT.search(words)
