"""Telling from its text alone whether Python may deal with the GPU. These only pick the files to look at."""

import re

# Each pattern starts with a fixed text, which makes it many times faster than one pattern for all.
_ASKING_WORDS = ("capabilit", "compute_cap", ".major", "bf16_supported", "hopper", "blackwell", "ampere")
_ASKING = (
    re.compile(r"device_?(?:properties|get_?attribute|name\()"),
    re.compile(r"sm(?<![a-z]sm)(?:_?\d\d|_ver|_arch)"),
)
_IN_QUOTES = r""""(?!"")(?:[^"\\\n]++|\\.)*+"|'(?!'')(?:[^'\\\n]++|\\.)*+'"""
_IN_THREE = r""""{3}(?:[^"\\]++|\\.|"(?!""))*+"{3}|'{3}(?:[^'\\]++|\\.|'(?!''))*+'{3}"""
# Matching a run of code at a time takes far fewer steps than looking for each string.
_PROSE = re.compile(rf"""((?:[^"'#]++|{_IN_QUOTES})++)|#[^\n]*+|(?=(""|''))(?:{_IN_THREE})""", re.DOTALL)
_HOST_WORDS = ("version.cuda", "torch.ops.", "ctypes", "cpp_extension", "tvm_ffi", "_C.", "_cuda.", "_ext.")
_PRIVATE_IMPORT = re.compile(r"from \.+ import (?:\w+, )*_[A-Za-z]")
_AGAINST_A_NUMBER = [re.compile(each + r""" ?["']?(?:sm_?)?(\d+)""") for each in ("<=?", ">=?", "==", "!=")]
_A_VERSION = re.compile(r"(?i)major|minor|capab|version\.cuda|cuda_?ver|(?<![a-z])(?:cap|cc|sm|arch)(?![a-z])")
_A_MAJOR = re.compile(r"(?:major|\[0\]) ?$")
_NEWEST_MAJOR = 13
_LINE = 100


def may_ask_the_gpu(text: str) -> bool:
    text = text.lower()
    return any(map(text.__contains__, _ASKING_WORDS)) or any(pattern.search(text) for pattern in _ASKING)


def without_prose(text: str) -> str:
    """Without comments, and with empty strings for those in triple quotes."""
    return "".join(filter(None, _PROSE.split(text)))


def may_be_host_code(text: str) -> bool:
    """Whether it may test the GPU or the toolkit, or call into an extension."""
    return any(map(text.__contains__, _HOST_WORDS)) or may_ask_the_gpu(text) or bool(_PRIVATE_IMPORT.search(text))


def may_miscompare(text: str) -> bool:
    """Whether it compares what may be a version with a number. A lone test of a major in its own scale is sound."""
    last = -_LINE
    for found in sorted((each for pattern in _AGAINST_A_NUMBER for each in pattern.finditer(text)), key=re.Match.start):
        at = found.start()
        before = text[max(at - _LINE, text.rfind("\n", 0, at) + 1, 0) : at]
        if _A_VERSION.search(before):
            if at - last < _LINE or not (
                _A_MAJOR.search(before) and len(found[1]) < 3 and int(found[1]) <= _NEWEST_MAJOR
            ):
                return True
            last = at
    return False


def may_compare_a_version(text: str) -> bool:
    is_named = may_miscompare(text) and ("version.cuda" in text or may_ask_the_gpu(text))
    return is_named and may_miscompare(without_prose(text))
