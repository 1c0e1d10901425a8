"""What a comment says about the toolkits that some code is there for.

Only an upper bound counts. "Fails with 12.0" says where a bug was seen, not where it was fixed.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.cuda.toolkits import NEWEST_TOOLKIT, Version
from culint.parse.version_mentions import NAMED, OWNED, TOOLKIT, Mention, Role, mentions_in

_OTHER_PRODUCT = (
    r"(?:gcc|g\+\+|glibc|libstdc\+\+|clang|llvm|msvc|vs ?20\d\d|visual studio|nvhpc|nvc\+\+|icc|xcode|mac ?os|ios|osx"
    r"|android|rocm|hip(?:cc)?|musa|drivers?|cudnn|cublas\w*|cutlass|nccl|tensorrt|python|cmake)"
)
_LINK = r"(?:\+|&&|(?:together |combined )?with|for|on|using|under|via)"

_NOISE = re.compile(r"https?://\S+|(?<![^\n])[ \t]*(?://+[!<]?|/?\*+!?|#+)|\*/|[`\"]")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bver)[.!?](?=\s)|\n\s*\n")
_NOT_A_RELEASE = re.compile(rf"\b{_OTHER_PRODUCT}(?!\w)|capabilit|\b(?:sm|cc|arch\w*|gpus?|devices?|isa)(?![a-z])")
_ANOTHER_PRODUCT = re.compile(rf"\b{_OTHER_PRODUCT}(?![a-z])")
_IN_COMBINATION = re.compile(
    rf"\b{_OTHER_PRODUCT}[ <>=\d./+-]*? ?{_LINK} ?{TOOLKIT}|\d(?: (?:and|or) \w+)? \(?{_LINK} {_OTHER_PRODUCT}"
    rf"|\b{_OTHER_PRODUCT} [\d.]+\+ and {TOOLKIT}"
)


_WORKAROUND = re.compile(r"\bwork(?:s|ed|ing)?[ -]?arounds?\b|\bwar (?:for|to)\b|\bwar:|\bhack\w*|\bkludge")
_TROUBLE = re.compile(
    r"\b(?:(?:nv)?bug(?:s|gy|ged)?|broken|breaks?|(?<!must )(?<!should )fail\w*|crash\w*|hangs?"
    r"|segfaults?|ices?|mis(?:compil|handl)\w+|trouble|problems?|issues?|chokes?|rejects?|complains?|warn\w+|spurious\w*"
    r"|wrong\w*|incorrect\w*|regress\w+|slow\w*|worse|poor\w*|spills?|fix(?:es)?|fall ?backs?|falls back|shim"
    r"|polyfill|emulat\w+|backport\w*|(?:compil\w+|build|link\w*|generates|gives|emits|raises|causes) (?:an? )?errors?"
    r"|errors out|can ?not|can't|could(?: not|n't)|(?:need|have|has) to|unable|lacks?"
    r"|(?:does|do|did)(?: not|n't) (?!exist|define|declare)\w+|only (?:\w+ ){0,4}(?:works|compiles)"
    r"|needed|necessary|required (?:for|by|on|with|before|until))\b"
)
_NEGATION = re.compile(r"\b(?:not|never|no|also|too|still)\b|n't")
_STILL_OPEN = re.compile(
    r"(?:\bnot|n't|\bnever) (?:yet |been )*(?:fixed|resolved)|\bunfixed|\bused to (?:be|fail|have)"
    r"|\bstill (?:\w+ )?(?:needed|necessary|required|broken|present|fails|happens|there)"
    r"|\b(?:until|up to|through) at least|\bat least (?:until|up to|through)"
    r"|(?:\bnot|n't) (?:been )?(?:tested|tried|checked)|\buntested"
)
_CONTRAST = re.compile(r"\b(?:(than|as|compared (?:to|with)|relative to)|but|whereas|while|unlike|though|although)\b|;")
# A comparison is taken to blame its subject, unless it has one of these few words of praise.
_PRAISE = re.compile(
    r"\b(?:faster|quicker|better|fewer|smaller|shorter|less (?:time|memory)|more (?:quickly|efficient\w*))\b"
)
_ALIKE = re.compile(r"\b(?:same|as well|as good|as fast|too|also|either|as does|such as)\b")
# The clause in which a comment says what the code does about it.
_COMPENSATION = re.compile(
    r"\b(?:so|hence|therefore|thus|because of (?:this|that)|which is why),? "
    r"(?!that|far|on|much|many|it|this|the|\w+ing\b)\w"
    r"|\b(?:instead|by hand|manually|ourselves|our own)\b|\bremove (?:this|it|me)\b|\bwe (?:have|need) to\b"
    r"| [-=]> \w|\bin (?:this|that) case\b"
)
_OLDER_ONES = re.compile(
    rf"\b(?:(?:older|earlier|previous|prior) (?:{TOOLKIT}|versions?|releases?|compilers?|ones)|before (?:that|then))\b"
)
# What a sentence with an upper bound can be about, other than code that is there for those toolkits.
_HISTORY = re.compile(
    r"\b(?:defined?|declared?|exist\w*|available|supported|added|introduced|was|were|had|used to|called|named)\b"
)
_REFUSAL = re.compile(
    r"\b(?:unsupported|refus\w+|reject\w+|abort\w*|error|requires?|minimum|at least|dropp?\w*|removed|tested)\b"
    r"|\bno longer|(?:\bnot|n't) (?:\w+ )?support"
)
_HEAD = re.compile(rf"\W*(?:(?:note|nb)\W+)?(?:(?:for|in|on|with) )?{NAMED}")
_IN_TIME = re.compile(rf"\b(?:before|prior to|until|up to|through|to)[ -]*{NAMED}$|\d ?- ?{NAMED}$")
_ARRIVES = re.compile(
    rf"\b(?:added|introduced|defined|declared|available|supported|new|arrived|came) (?:only )?\w+ {NAMED}$"
)
_NO_NEED = re.compile(
    r"\bno longer (?:needed|necessary|required|needs?|requires?|an? (?:issue|problem))\b|\bunnecessary\b"
    r"|(?:\bnot|n't) (?:needed|necessary|(?:need|require|have) (?:this|it|that))\b"
    r"|\b(?:can|could|should) (?:be (?:removed|dropped|deleted)|go\b|(?:remove|drop|delete) (?:this|it))"
)
_REMOVAL = re.compile(
    r"\b(?:drop(?:ped)?|removed?|deleted?|lift(?:ed)?|revert(?:ed)?|simplif(?:y|ied)|replaced?|get rid|go away"
    r"|clean(?:ed)? ?up|switch|todo|fixme)\b|\bonce\b|\bas soon as\b|\b(?:when|after) we\b"
)
_REMINDER = re.compile(r"\b(?:revisit|re-?check|check|investigate|re-?evaluate|re-?test|see (?:if|whether))\b")
_WHEN = re.compile(r"\b(?:once|when|after|as soon as)\b")
_SUPPORT_ENDS = re.compile(
    r"\b(?:drop(?:s|ped|ping)?|no longer|stop\w*|ends?|ended|retired?|gone|eol|unsupported|deprecated?|removed?)\b"
    r"|(?:not|n't) (?:\w+ ){0,2}support"
)
_BECOMES_OLDEST = re.compile(
    r"\b(?:min(?:imum|imal)?|oldest|lowest|baseline|floor|requir\w+|only support|assume|rely on|everywhere"
    r"|(?:upgrad|mov|switch|migrat|bump|updat)\w* to)\b|\d\+? (?:is|becomes) (?:the|our) (?!latest|newest|max)"
)
_CLAUSE_END = re.compile(r"[,;:] |\b(?:and|but)\b")
_MOST_WORKAROUND_DISTANCE = 300


class Claim(NamedTuple):
    """A sentence, by its offsets in the comment, and the first toolkit that has no need of the code."""

    start: int
    end: int
    needless_from: Version


def claim_of(comment: str, is_about_cuda: bool) -> Claim | None:
    """In a file that `is_about_cuda`, a release's bare number names the toolkit unless something else is named."""
    text = _NOISE.sub(lambda noise: " " * len(noise[0]), comment).lower()
    if _STILL_OPEN.search(" ".join(text.split())):
        return None
    claims = []
    troubled: list[Version] = []
    bare_counts = is_about_cuda and not _NOT_A_RELEASE.search(text)
    for start, end in _sentences(text):
        sentence = " ".join(text[start:end].split())
        mentions = list(mentions_in(sentence, bare_counts))
        near = text[max(0, start - _MOST_WORKAROUND_DISTANCE) : end + _MOST_WORKAROUND_DISTANCE]
        if (expiry := _expiry(sentence, mentions)) and not _serves_others(sentence):
            return Claim(start, end, expiry)  # its author has weighed the rest
        version = (
            expiry
            or _contrast(sentence, mentions)
            or _no_need(sentence, mentions)
            or _arrival(sentence, mentions, near)
            or _bound(sentence, mentions, near)
        )
        is_troubled = _TROUBLE.search(sentence) or _WORKAROUND.search(sentence)
        if (version or is_troubled) and _serves_others(sentence):
            return None
        if version:
            claims.append(Claim(start, end, version))
        elif is_troubled:
            troubled += (NEWEST_TOOLKIT if m.role is Role.LOWER_BOUND else m.version for m in mentions)
    claim = max(claims, key=lambda claim: claim.needless_from, default=None)
    return claim if claim and all(version < claim.needless_from for version in troubled) else None


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        sentence = text[start:end]
        yield end - len(sentence.lstrip()), start + len(sentence.rstrip())
        start = end


def _expiry(sentence: str, mentions: list[Mention]) -> Version | None:
    """As in "Drop this once 12.2 is the minimum", or "when 12.x is no longer supported"."""
    when = _WHEN.search(sentence)
    if not when or not _REMOVAL.search(sentence) or _REMINDER.search(sentence):
        return None
    clause = re.split(r"[,;] ", sentence[when.end() :])[0]
    named = [mention for mention in mentions if when.end() <= mention.start < when.end() + len(clause)]
    if not named and len(mentions) == 1 and re.match(r" (?:this|that|it) (?:is|becomes)\b", clause):
        named = mentions
    if not named:
        return None
    last = max(named, key=lambda mention: mention.version)
    if last.role is Role.UPPER_BOUND:
        return last.version if _SUPPORT_ENDS.search(clause) else None
    if _SUPPORT_ENDS.search(clause):
        return last.following if last.role is Role.POINT else None
    is_oldest = _BECOMES_OLDEST.search(clause) or (last.role is Role.LOWER_BOUND and when[0] == "once")
    if not is_oldest:
        return None
    return last.following if re.search(rf"(?:>|newer than) ?{NAMED}$", sentence[: last.start]) else last.version


def _contrast(sentence: str, mentions: list[Mention]) -> Version | None:
    """As in "11.4 is slower than 11.6+", or "11.1 cannot parse this but 11.8 can"."""
    if len(mentions) != 2:
        return None
    first, second = mentions
    turn = _last(_CONTRAST, sentence, first.end, second.start)
    if not turn or first.version == second.version or _ALIKE.search(sentence):
        return None
    before, after = sentence[: turn.start()], re.split(r"[,;] ", sentence[turn.end() :])[0]
    is_old_first = first.version < second.version
    old, new, of_old, of_new = (first, second, before, after) if is_old_first else (second, first, after, before)
    if old.role is Role.LOWER_BOUND or new.role is Role.UPPER_BOUND:
        return None
    if turn[1]:
        is_comparison = turn[1] != "as" or re.search(r"\bas \w+", before)
        is_subject_better = bool(_PRAISE.search(before)) != bool(_NEGATION.search(before) and turn[1] != "as")
        return new.version if is_comparison and is_subject_better != is_old_first else None
    # `but 11.8 does not` denies what was said of the other, whatever that was.
    only_denies = re.search(r"(?:not|n't)\W*$", of_new)
    is_new_fine = not _TROUBLE.search(of_new) and not _NEGATION.search(of_new)
    is_old_troubled = _TROUBLE.search(of_old) and not (only_denies and _NEGATION.search(of_old))
    return new.version if is_old_troubled and (is_new_fine or only_denies) else None


def _last(pattern: re.Pattern[str], text: str, start: int, end: int) -> re.Match[str] | None:
    return next(reversed(list(pattern.finditer(text, start, end))), None)


def _no_need(sentence: str, mentions: list[Mention]) -> Version | None:
    """As in "From 12.4 on this can go", or "12.4+ does not need it"."""
    is_open = len(mentions) == 1 and mentions[0].role is Role.LOWER_BOUND
    if not is_open or not _NO_NEED.search(sentence) or _WHEN.search(sentence):
        return None
    is_strict = re.search(rf"(?:>|newer than) ?{NAMED}$", sentence[: mentions[0].start])
    return mentions[0].following if is_strict else mentions[0].version


def _arrival(sentence: str, mentions: list[Mention], near: str) -> Version | None:
    """As in "This came with 12.2, so older toolkits get a copy": the bound is implied by "older"."""
    if len(mentions) != 1 or not _OLDER_ONES.search(sentence, mentions[0].end):
        return None
    [only] = mentions
    is_start = only.role is Role.LOWER_BOUND or _ARRIVES.search(sentence[: only.start])
    return only.version if is_start and _is_made_up_for(sentence, only, near) else None


def _is_made_up_for(sentence: str, bound: Mention, near: str) -> bool:
    """Whatever old toolkits are said to do, a clause on what the code does about it makes that a workaround."""
    text = " ".join(near.split())
    return bool(_COMPENSATION.search(text, max(text.find(sentence), 0) + bound.end))


def _bound(sentence: str, mentions: list[Mention], near: str) -> Version | None:
    """As in "Broken before 12.2", or "fixed in 12.2"."""
    bounds = [mention for mention in mentions if mention.role in (Role.UPPER_BOUND, Role.FIX)]
    if not bounds:
        return None
    last = max(bounds, key=lambda mention: mention.version)
    if not (
        last.role is Role.FIX
        or _TROUBLE.search(sentence)
        or _WORKAROUND.search(near)
        or _is_made_up_for(sentence, last, near)
        or (len(mentions) == 1 and _sets_the_scope(sentence, last))
    ):
        return None
    for other in mentions:
        if other not in bounds and other.version >= last.version:
            clauses = _CLAUSE_END.split(sentence[: other.start] + "\0" + sentence[other.end :])
            clause = next(clause for clause in clauses if "\0" in clause)
            if (
                other.version == last.version
                and other.role is Role.LOWER_BOUND
                and _is_one_clause(sentence, other, last)
            ):
                continue  # as in "on from 12.2 to avoid a crash before 12.2": the two sides of one bound
            is_elliptic = len(clause.split()) <= 3
            if other.version > last.version or is_elliptic or _TROUBLE.search(clause) or _NEGATION.search(clause):
                return None
    return last.version


def _sets_the_scope(sentence: str, bound: Mention) -> bool:
    """As in "For CUDA < 11.2, allocate at once": whatever follows holds for those toolkits alone.

    "Before" and "until" also tell history, so they count only at the head of the sentence.
    """
    before = sentence[: bound.start]
    in_time = _IN_TIME.search(before)
    if in_time and not _HEAD.fullmatch(before, 0, in_time.start()):
        return False
    is_other_kind = any(each.search(sentence) for each in (_HISTORY, _REFUSAL, _REMINDER))
    return bool(OWNED.search(before)) and not is_other_kind


def _is_one_clause(sentence: str, one: Mention, other: Mention) -> bool:
    return not _CLAUSE_END.search(sentence, min(one.end, other.end), max(one.start, other.start))


def _serves_others(sentence: str) -> bool:
    """Whether another compiler or platform needs the code by itself, not only together with the toolkit."""
    return bool(_ANOTHER_PRODUCT.search(_IN_COMBINATION.sub(" ", sentence)))
