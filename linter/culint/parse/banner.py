"""Whether a file opens by saying that it was itself generated."""

import re

from culint.parse.lexical import COMMENT

_BANNER_BYTES = 4096
_LEADING_COMMENTS = re.compile(rf"(?:\s++|{COMMENT}|#[ \t]*pragma[^\n]*+)*+")
_THIS_FILE = (
    r"(?:(?:this|the) (?:[\w+]+ ){0,2}?(?:file|code|header|source)(?: below)?|(?:its|the) contents?|this|it|file)"
)
# In both clauses the thing spoken of must be this file, or be left unsaid.
_DO_NOT_EDIT = (
    rf"\b(?:do not|don't|never|not be) (?:\w+[ -])?(?:edit|modify|modifi)(?:ed)?(?: (?:or|and) \w+)?(?: {_THIS_FILE})?"
    r"(?: (?:by hand|\w+ly|here)\b|$| (?:as|because|since|unless)\b)"
)
_OTHER_SUBJECT = r"(?:the|these|those|its|their|our|some|all|is|are|was|were|not|from|by|for|in|of|to|with)\b"
_SAYS_GENERATED = (
    rf"(?:{_THIS_FILE} (?:(?:is|was|has been|contains) )?)?(?:(?!{_OTHER_SUBJECT})[\w+]+[ -]){{0,3}}"
    r"(?:(?:auto)?generated|rendered(?= by))\b"
    r"(?! \w+s\b)(?!.* (?:is|are)\b)"
)


def has_generated_banner(text: str) -> bool:
    """`text` has a character for each byte."""
    leading = _LEADING_COMMENTS.match(text, 0, _BANNER_BYTES)
    banner = leading[0].encode("latin-1").lower().decode("latin-1") if leading else ""
    if "generated" not in banner:
        return False
    clauses = _clauses(banner)
    if any(clause.startswith("@generated") for clause in clauses):
        return True
    return any(re.search(_DO_NOT_EDIT, clause) for clause in clauses) and any(
        re.match(_SAYS_GENERATED, clause) for clause in clauses
    )


def _clauses(banner: str) -> list[str]:
    """A line that goes on with a sentence does not start a clause."""
    lines = [" ".join(line.strip(" \t\r/*!=-#<>|").split()) for line in banner.split("\n")]
    text = re.sub(r"\b(the|an?|is|are|was|were|been|of|not|do|\w+ly)\n", r"\1 ", "\n".join(lines))
    return [clause.strip() for clause in re.split(r"[.,;:!]+(?=\s|$)|[\n()\[\]*]| -+ | \xe2\x80[\x93\x94] ", text)]
