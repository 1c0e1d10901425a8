"""The toolkit releases that a sentence names, and what part each plays: a bound, a fix or just a release."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from culint.cuda.toolkits import GPUS, NEWEST_TOOLKIT, OLDEST_TOOLKIT, TOOLKITS, Version

TOOLKIT = r"(?:cuda(?:rt|cc|fe\+\+)?|ctk|nvcc|nvrtc|ptxas|cicc|nvlink|toolkits?)"
NAMED = rf"(?:(?:{TOOLKIT}|versions?|compilers?|releases?|runtime|the|of|v)[ -]*)*"
_NUMBER = re.compile(
    r"(?:(?<=cuda)|(?<=ctk)|(?<=nvcc)|(?<=\bv)|(?<![\w.#]))(\d\d?)(?:\.(\d\d?|x)(?:\.(\d+|x))?)?(?![\w%]|\.\d|-bit)"
)
_COMPARISON = (
    r"(?:[<>=]=?|before|prior|to|below|older|earlier|less|lower|than|until|up|through|pre|since|after"
    r"|and|or|[\d.x]+|[-,/(])"
)
OWNED = re.compile(rf"\b{TOOLKIT}(?:\s*(?:{_COMPARISON}|versions?|compilers?|releases?|runtime|v|is|sdk))*\s*$")
_OWNED_AFTERWARDS = re.compile(rf"\+? {TOOLKIT}\b(?! (?:cores?|arch))")
_UNOWNED = re.compile(
    r"(?:\b(?:for|in|on|with|once|when|after|but|drop|require|broken|buggy|fails?|crashes|needed|bug|to)|^)"
    r"\s*(?:versions? )?(?:[<>]=?|before|prior to|below|older than|until|up to)?\s*$"
)
_LOOSELY_BOUND = re.compile(r"\b(?:before|prior to|below|until|since|but|than|with|(?:fixed|buggy|broken) in) $")
_BELOW = re.compile(
    rf"(?:<|\b(?:before|prior to|below|(?:older|earlier|less|lower) than|until|pre|predat\w+))[ -]*{NAMED}$"
)
_UP_TO = re.compile(rf"(?:<=|\bup to(?: and including)?|\buntil after|\bthrough|\d\.\d+ ?(?:-|to)) ?{NAMED}$")
_AND_BELOW = re.compile(rf" ?{NAMED}\(?(?:and|or|&) (?:below|earlier|older|lower|before|prior|less)\b|- (?!\d)")
_FIXED_IN = re.compile(
    r"\b(?:(?<!not )(?:fixed|resolved|solved|corrected)|fix (?:is|was|came|landed)(?: \w+ed)?"
    r"|(?:no longer|not) (?:needed|necessary|required)|unnecessary)"
    r" (?:in|by|with|for|from|since|as of|starting(?: with| in| from)?) "
    rf"(?:\w+ [\d.]+(?: [/(] ?|,? (?:\w+ ){{1,2}}(?:in|with) ))?{NAMED}(?:>= ?)?$"
)
_NEEDLESS_AFTER = re.compile(rf"\b(?:no longer|not) (?:needed|necessary|required) after {NAMED}$")
_FIXES_IT = re.compile(
    r"\+?(?: (?:and|or) (?:above|later|newer|up))? (?:(?:has )?(?:fixe[sd]|resolve[sd]) (?:this|it|that)"
    r"|(?:does|do)(?: not|n't) have (?:the|this|that) (?:issue|problem|bug)|(?:is|are) (?:not |un)affected)\b"
)
_FROM = re.compile(rf"(?:>=?|\b(?:since|as of|from|starting(?: with| in)?|at least|after|newer than)) ?{NAMED}$")
_AND_ABOVE = re.compile(r"\+| (?:and|or) (?:above|later|newer|higher|beyond|up|greater)\b| onwards?")
_UNTIL_GONE = re.compile(r" (?:is|are) (?:no longer supported|dropped|unsupported|gone)| support (?:ends|is dropped)")


class Role(Enum):
    UPPER_BOUND = auto()
    FIX = auto()
    LOWER_BOUND = auto()
    POINT = auto()


class Mention(NamedTuple):
    start: int
    end: int
    role: Role
    version: Version  # for an upper bound, the first release past it
    following: Version  # the first release past the one that is named


def mentions_in(sentence: str, bare_counts: bool) -> Iterator[Mention]:
    for number in _NUMBER.finditer(sentence):
        major, has_minor = int(number[1]), (number[2] or "x") != "x"
        version = Version(major, int(number[2]) if has_minor else 0)
        before, after = sentence[max(0, number.start() - 80) : number.start()], sentence[number.end() :][:80]
        if not OLDEST_TOOLKIT.major - 2 <= major <= NEWEST_TOOLKIT.major + 1:
            continue
        is_release = version in TOOLKITS and (number[2] == "x" or all(version != gpu.capability for gpu in GPUS))
        is_implied = (number[2] and is_release and _UNOWNED.search(before)) or (
            version in TOOLKITS and re.search(TOOLKIT, before) and _LOOSELY_BOUND.search(before)
        )
        is_named = OWNED.search(before) or (number[2] and _OWNED_AFTERWARDS.match(after))
        is_fix_of_named = number[2] and is_release and _FIXED_IN.search(before) and re.search(TOOLKIT, before)
        if not (is_named or is_fix_of_named or (bare_counts and is_implied)):
            continue
        following = Version(major, version.minor + 1) if has_minor else Version(major + 1, 0)
        # The minimum has no patch level, so all of 12.4 must be gone for "before 12.4.1" to be.
        first = following if (number[3] or "0").strip("0x") else version
        is_until_gone = (
            "until" in before and _UNTIL_GONE.match(after) and not _BELOW.search(before.replace("until", ""))
        )
        if is_until_gone or _NEEDLESS_AFTER.search(before):
            role, version = Role.FIX, following
        elif _UP_TO.search(before) or _AND_BELOW.match(after):
            role, version = Role.UPPER_BOUND, following
        elif _BELOW.search(before):
            role, version = Role.UPPER_BOUND, first
        elif _FIXED_IN.search(before) or _FIXES_IT.match(after):
            role, version = Role.FIX, first
        else:
            role = Role.LOWER_BOUND if _FROM.search(before) or _AND_ABOVE.match(after) else Role.POINT
        yield Mention(*number.span(), role, version, following)
