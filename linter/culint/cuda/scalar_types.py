"""The built-in and toolkit types that template arguments choose between, under one name each."""

_SPELLINGS = {
    "float": (),
    "double": (),
    "bool": (),
    "char": (),
    "void": (),
    "int": ("int32_t",),
    "unsigned": ("uint32_t", "unsignedint"),
    "int64_t": (),
    "uint64_t": (),
    "int16_t": ("short",),
    "uint16_t": ("unsignedshort",),
    "int8_t": ("signedchar",),
    "uint8_t": ("unsignedchar",),
    "float2": (),
    "float4": (),
    "__half": ("half", "__nv_half", "nv_half"),
    "__half2": ("half2",),
    "__nv_bfloat16": ("nv_bfloat16",),
    "__nv_bfloat162": ("nv_bfloat162",),
    "__nv_fp8_e4m3": (),
    "__nv_fp8_e5m2": (),
    "half_t": (),
    "bfloat16_t": (),
    "Half": (),
    "BFloat16": (),
}
_OF_SIZE = {
    1: "bool char int8_t uint8_t __nv_fp8_e4m3 __nv_fp8_e5m2",
    2: "int16_t uint16_t __half __nv_bfloat16 half_t bfloat16_t Half BFloat16",
    4: "float int unsigned __half2 __nv_bfloat162",
    8: "double int64_t uint64_t float2",
    16: "float4",
}
SCALAR_BYTES = {name: size for size, names in _OF_SIZE.items() for name in names.split()}
_CANONICAL = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others)}


def canonical_type(name: str) -> str | None:
    return _CANONICAL.get(name)
