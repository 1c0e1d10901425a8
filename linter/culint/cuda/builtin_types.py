"""C++'s own types and the standard aliases of them, as they are on 64-bit Linux."""

# Narrowest first, which is the order in which arithmetic promotes them.
BYTES = {
    "bool": 1, "char": 1, "signed char": 1, "unsigned char": 1, "short": 2, "unsigned short": 2, "int": 4,
    "unsigned int": 4, "long": 8, "unsigned long": 8, "long long": 8, "unsigned long long": 8, "__int128": 16,
    "unsigned __int128": 16, "float": 4, "double": 8, "long double": 16, "nullptr_t": 8,
}  # fmt: skip
REAL = ("float", "double", "long double")
POINTER_BYTES = 8

_NAMES = {name: name for name in (*BYTES, "void")} | {
    "int8_t": "signed char", "uint8_t": "unsigned char", "int16_t": "short", "uint16_t": "unsigned short",
    "int32_t": "int", "uint32_t": "unsigned int", "int64_t": "long", "uint64_t": "unsigned long",
    "size_t": "unsigned long", "ssize_t": "long", "ptrdiff_t": "long", "intptr_t": "long", "uintptr_t": "unsigned long",
    "__int128_t": "__int128", "__uint128_t": "unsigned __int128", "unsigned": "unsigned int",
}  # fmt: skip
_RANK = {name: rank for rank, name in enumerate(BYTES)}

builtin_named = _NAMES.get


def promoted(*names: str) -> str:
    """The type of arithmetic on these."""
    return max("int", *names, key=lambda name: _RANK.get(name, 0))
