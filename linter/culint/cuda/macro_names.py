"""What the name of a macro that is defined nowhere in sight says about it."""

import re

# Platforms, compilers and tools other than nvcc. Off unless the user defines them.
_OTHER_PLATFORM = re.compile(
    r"(?:^|_)(?:HIP(?:CC|BLAS\w*)?|ROCM|MUSA(?:CC)?|MACA|AMDGCN|AMDGPU|AMD|SYCL|XPU|CDNA\d?|RDNA\d?|gfx\w+|GFX\w+)(?:_|$)"
    r"|CLION_IDE|JETBRAINS_IDE|INTELLISENSE|CLANGD|DOXYGEN|CDT_PARSER|RESHARPER"
    r"|^(?:__CUDACC_RTC\w*|__CUDA__|__NVCOMPILER\w*|_NVHPC_CUDA|__PGIC\w*|__CUDA_MINIMUM_ARCH__|__CUDACC_TILE__|__HCC__|__MCUDA__)$"
)
_HARDWARE = re.compile(
    r"(?<!A)(?<!SE)ARCH|SM_?\d|(?:^|_)(?:SM|CC|ISA|TMA|PDL|TC|CTK)(?:_|$)|CUDA|CCCL|NVCC|GPU|PTX|MMA|TCGEN|ASYNC|CLUSTER|TENSOR_?CORE"
    r"|BF16|BFLOAT|FP(?:4|6|8|16)|HALF|PASCAL|VOLTA|TURING|AMPERE|HOPPER|BLACKWELL|CAPABILITY|COMPUTE"
    r"|AVAILABLE|SUPPORT|(?:^|_)(?:HAS|HAVE)_|FEAT|(?:TOOLKIT|CUB|THRUST|CUTLASS|CUDNN|NCCL|DRIVER)_VERSION"
    r"|CU(?:BLAS|FFT|RAND|SOLVER|SPARSE)_VER|^(?:NVML_|NPP_VER|NVJPEG_VER)"
)
_CUDA_AT_ALL = re.compile(r"(?:\w*_)?(?:(?:USE|WITH|ENABLE|BUILD|HAVE|HAS|COMPILING)_CUDA|CUDA_(?:ENABLED|FOUND))_*")
_OPT_OUT = re.compile(r"^(?!_)(?:\w+_)?(?:NO|DISABLE|WITHOUT)_")
# Those of the C library's headers, of POSIX and of compilers, and the probes of Autoconf and CMake for a header.
_OF_SYSTEM = re.compile(
    r"(?:[US]?(?:CHAR|SHRT|INT|L?LONG|LONG_LONG)|U?INT(?:_FAST|_LEAST)?(?:\d+|PTR|MAX)|S?SIZE|PTRDIFF|W(?:CHAR|INT)|PATH|NAME)"
    r"_(?:M(?:IN|AX)|BIT|WIDTH|C)|(?:FLT|L?DBL)_\w+|HUGE_VAL[FL]?|M_[A-Z\d_]+|(?:PRI|SCN)[diouxX]\w+|E[A-Z]+|SIG[A-Z]+"
    r"|(?:O|S|F|MAP|MADV|PROT|SO|MSG|AF|PF|IP|IPV6|TCP|CLOCK|RTLD|RLIMIT|_SC|_POSIX|SYS|__NR)_\w+|HAVE_\w+_H"
    r"|(?:FP|FE|LC|SEEK|EXIT|PTHREAD|POSIX|SA|SCHED|CLONE|AT|FD|STATX|MFD|MCL|MREMAP)_\w+|MATH_ERR\w+|(?:RAND|IOV)_MAX"
)


def is_of_system(name: str) -> bool:
    return bool(_OF_SYSTEM.fullmatch(name))


def is_other_platform(name: str) -> bool:
    return bool(_OTHER_PLATFORM.search(name))


def sounds_like_hardware(name: str) -> bool:
    """Whether a build or an absent header is likely to set it by target or toolkit."""
    return bool(_HARDWARE.search(name.upper()))


def turns_cuda_on(name: str) -> bool:
    """Such a switch is on in every build with CUDA, whatever its targets and toolkit."""
    return bool(_CUDA_AT_ALL.fullmatch(name)) and not turns_off(name)


def turns_off(name: str) -> bool:
    return bool(_OPT_OUT.search(name))


def turned_off_by(name: str) -> str:
    """Without the project's prefix, which often holds `CUDA`."""
    return _OPT_OUT.sub("", name)


# Real macros of other compilers and libraries, which are one edit away from a common one.
LOOKALIKE_MACROS = frozenset(
    ("c_plusplus", "__c_plusplus", "__flang__", "__flang_major__", "__flang_minor__", "__SLANG__", "__NWCC__")
) | {"CUDF_VERSION", "CUDAQ_VERSION", "CUDD_VERSION", "CUDPP_VERSION", "CUDLA_VERSION", "_MFC_VER", "NDEBUG", "_DEBUG"}
# What Visual Studio's projects and CMake pass to MSVC by default.
LOOKALIKE_MACROS |= {"WIN32", "_WINDOWS", "_CONSOLE", "_USRDLL", "_WINDLL", "_AFXDLL", "UNICODE", "_UNICODE"}

# Macros that compilers and the toolkit's headers define, besides those whose values are modelled.
COMPILER_MACROS = frozenset(
    [
        "__CUDA_ARCH_LIST__",
        "__CUDA_ARCH_HAS_FEATURE__",
        "__CUDA_HAS_ARCH_SPECIFIC",
        "__CUDA_HAS_ARCH_FAMILY_SPECIFIC",
        "__CUDA__",
        "__CUDACC_VER__",
        "__CUDACC_VER_BUILD__",
        "__CUDACC_RDC__",
        "__CUDACC_RTC__",
        "__CUDACC_EWP__",
        "__CUDACC_DEBUG__",
        "__CUDABE__",
        "__CUDACC_RELAXED_CONSTEXPR__",
        "__CUDACC_EXTENDED_LAMBDA__",
        "__CUDA_MINIMUM_ARCH__",
        "__NVCC_DIAG_PRAGMA_SUPPORT__",
        "__CUDA_API_VERSION",
        "__CUDART_API_VERSION",
        "__CUDA_NO_HALF_OPERATORS__",
        "__CUDA_NO_HALF2_OPERATORS__",
        "__CUDA_NO_HALF_CONVERSIONS__",
        "__CUDA_NO_BFLOAT16_OPERATORS__",
        "__CUDA_NO_BFLOAT162_OPERATORS__",
        "__CUDA_NO_BFLOAT16_CONVERSIONS__",
        "CUDNN_VERSION",
        "__cplusplus",
        "_MSC_VER",
        "_MSC_FULL_VER",
        "_MSVC_LANG",
        "__GNUC__",
        "__GNUG__",
        "__GNUC_MINOR__",
        "__clang__",
        "__clang_major__",
        "__clang_minor__",
        "__GNU__",
    ]
)
