"""Telling from its text alone whether Python may deal with the GPU. These only pick the files to look at."""

import re

# Each pattern starts with a fixed text, which makes it many times faster than one pattern for all.
_ASKING_WORDS = ("capabilit", "compute_cap", ".major", "bf16_supported", "hopper", "blackwell", "ampere")
_ASKING = (
    re.compile(r"device_?(?:properties|get_?attribute|name\()"),
    re.compile(r"sm(?<![a-z]sm)(?:_?\d\d|_ver|_arch)"),
)
_HOST_WORDS = ("version.cuda", "torch.ops.", "ctypes", "cpp_extension", "tvm_ffi", "_C.", "_cuda.", "_ext.")
_PRIVATE_IMPORT = re.compile(r"from \.+ import (?:\w+, )*_[A-Za-z]")
COMPARES_A_VERSION = re.compile(
    r"""(?i)(?:major|minor|cap|cc|sm|arch|cuda|version|compute|\[[01]\])"""
    r"""[\w.()\[\] *+]{0,40}+[<>!=]=? ?["']?(?:sm_?)?\d"""
    r"""(?<![^<>!=]=\d)(?<![^<>!=]= \d)"""
)
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|[/\\])(?:(?:tests?|testing|benchmarks?|examples?|docs)[/\\]|(?:test_\w*|conftest|\w+_test)\.py$)"
)


def may_ask_the_gpu(text: str) -> bool:
    text = text.lower()
    return any(map(text.__contains__, _ASKING_WORDS)) or any(pattern.search(text) for pattern in _ASKING)


def may_be_host_code(text: str) -> bool:
    """Whether it may test the GPU or the toolkit, or call into an extension."""
    return any(map(text.__contains__, _HOST_WORDS)) or may_ask_the_gpu(text) or bool(_PRIVATE_IMPORT.search(text))


def is_of_the_product(relative_path: str) -> bool:
    """What a test or an example lets through says nothing about the product's own callers."""
    return not _NOT_THE_PRODUCT.search(relative_path)


def may_compare_a_version(text: str) -> bool:
    return ("version.cuda" in text or may_ask_the_gpu(text)) and bool(COMPARES_A_VERSION.search(text))
