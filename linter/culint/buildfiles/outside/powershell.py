"""The little of PowerShell and batch files that sets a list, rewritten for the shell evaluator."""

import re

from culint.buildfiles.text import traced

_TOKEN = re.compile(
    r"""'[^'\n]*'|"[^"\n]*"|#.*|\b(?:else)?if *\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\s*\{|\belse\s*\{|[{}]"""
)


def as_shell(script: str) -> str:
    """Conditions become ones that are unknown."""
    text = re.sub(r"[`^]\n", " ", script).replace("\\", "/")
    text = re.sub(r"(?im)^[ \t]*set +(\"?)(\w+)=(.*?)\1[ \t]*$", r'export \2="\3"', text)
    text = re.sub(r"(?i)\$env:(\w+) *= *", r"export \1=", text)
    text = re.sub(r"(?m)^([ \t]*)\$(\w+) *= *", r"\1\2=", text)
    text = re.sub(r"(?i)\$env:(\w+)|%(\w+)%", r"${\1\2}", text)
    text = re.sub(r"(?i)\| *Out-File .*GITHUB_ENV.*", ">> $GITHUB_ENV", text)
    depth = 0

    def rewritten(token: re.Match[str]) -> str:
        nonlocal depth
        if token[0] == "}":
            depth -= 1
            return "\nfi\n" if depth >= 0 else ""
        if token[0].endswith("{") and token[0][0] != "#":
            depth = max(depth, 0) + 1
            return f"\nif unknown {token.start()}; then :\n"
        return token[0]

    rewritten_script: str = traced(_TOKEN.sub(rewritten, text), script)
    return rewritten_script
