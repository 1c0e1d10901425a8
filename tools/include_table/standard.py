"""The names outside CCCL that are followed, under the header that promises each, and the system's known headers."""

from collections.abc import Iterator

_INTEGERS = " ".join(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64, "ptr", "max"))
_INTEGER_LIMITS = " ".join(f"{sign}INT{bits}_MAX" for sign in ("", "U") for bits in (8, 16, 32, 64))

# Header: (names in std, global names and macros). The global ones belong to the C header.
_NAMES = {
    "algorithm": (
        "all_of any_of binary_search clamp copy copy_if copy_n count count_if equal fill fill_n find find_if for_each "
        "generate lower_bound max max_element min min_element none_of nth_element partial_sort remove_if reverse "
        "shuffle sort stable_sort transform unique upper_bound",
        "",
    ),
    "array": ("array", ""),
    "atomic": ("atomic atomic_flag", ""),
    "cassert": ("", "assert"),
    "cfloat": ("", "DBL_EPSILON DBL_MAX DBL_MIN FLT_EPSILON FLT_MAX FLT_MIN"),
    "climits": ("", "CHAR_BIT INT_MAX INT_MIN LLONG_MAX LONG_MAX SHRT_MAX UCHAR_MAX UINT_MAX ULLONG_MAX USHRT_MAX"),
    "cmath": ("ceil exp fabs floor isfinite isinf isnan log pow round sqrt", ""),
    "complex": ("complex", ""),
    "cstddef": ("byte max_align_t", ""),
    "cstdint": (_INTEGERS, f"{_INTEGERS} {_INTEGER_LIMITS} INT32_MIN INT64_MIN SIZE_MAX"),
    "cstdio": ("fprintf printf snprintf", "stderr stdout"),
    "cstdlib": ("abort atoi exit free getenv malloc rand", ""),
    "cstring": ("memcmp memcpy memset strcmp strlen", ""),
    "exception": ("exception terminate", ""),
    "functional": ("bind function greater less plus ref", ""),
    "initializer_list": ("initializer_list", ""),
    "iomanip": ("setprecision setw", ""),
    "iostream": ("cerr cin clog cout", ""),
    "iterator": ("advance back_inserter begin distance end iterator_traits next prev", ""),
    "limits": ("numeric_limits", ""),
    "map": ("map", ""),
    "memory": ("make_shared make_unique shared_ptr unique_ptr weak_ptr", ""),
    "mutex": ("call_once lock_guard mutex once_flag unique_lock", ""),
    "numeric": ("accumulate gcd iota lcm partial_sum", ""),
    "optional": ("nullopt optional", ""),
    "ostream": ("endl flush", ""),
    "random": ("mt19937 random_device uniform_int_distribution uniform_real_distribution", ""),
    "set": ("set", ""),
    "stdexcept": ("invalid_argument length_error logic_error out_of_range runtime_error", ""),
    "string": ("stoi string to_string", ""),
    "string_view": ("string_view", ""),
    "tuple": ("make_tuple tie tuple", ""),
    "type_traits": (
        "conditional conditional_t decay_t enable_if enable_if_t false_type integral_constant is_arithmetic "
        "is_floating_point is_floating_point_v is_integral is_integral_v is_same is_same_v is_signed is_unsigned "
        "remove_const_t remove_cv_t remove_reference_t true_type",
        "",
    ),
    "unordered_map": ("unordered_map", ""),
    "unordered_set": ("unordered_set", ""),
    "utility": ("declval forward index_sequence make_index_sequence make_pair move pair swap", ""),
    "variant": ("variant", ""),
    "vector": ("vector", ""),
}
_TOOLKIT_NAMES = {"cuda_fp16.h": "__half __half2", "cuda_bf16.h": "__nv_bfloat16 __nv_bfloat162 nv_bfloat16"}
_OTHER_HEADERS = (
    "any bitset cctype cerrno chrono cinttypes condition_variable csignal cstdarg ctime deque filesystem fstream "
    "future iosfwd istream list new queue regex sstream stack thread typeinfo assert.h ctype.h dlfcn.h errno.h fcntl.h "
    "float.h getopt.h inttypes.h limits.h math.h memory.h omp.h pthread.h signal.h stdarg.h stdbool.h stddef.h "
    "stdint.h stdio.h stdlib.h string.h time.h unistd.h sys/mman.h sys/stat.h sys/time.h sys/types.h"
)

SYSTEM_HEADERS = (*_NAMES, *_OTHER_HEADERS.split())


def promised() -> Iterator[tuple[str, str]]:
    """Each qualified name, with its header."""
    for header, (in_std, unqualified) in _NAMES.items():
        yield from ((f"std::{name}", header) for name in in_std.split())
        yield from ((name, f"{header[1:]}.h") for name in unqualified.split())
    yield from ((name, header) for header, names in _TOOLKIT_NAMES.items() for name in names.split())
