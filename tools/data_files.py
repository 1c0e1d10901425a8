"""Writing a measured table, or comparing it with the one that is stored."""

import argparse
import difflib
import json
import sys
from collections.abc import Mapping
from pathlib import Path

from culint.cuda.toolkits import DATA_FOLDER


def parser_for(tool: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m tools.{tool}", description=description)
    parser.add_argument("--check", action="store_true", help="write nothing; show differences and exit 1 on any")
    return parser


def publish(texts: Mapping[str, str], *, check: bool) -> int:
    """Texts by their path under cuda/data. Returns the exit status."""
    differs = False
    for name, text in texts.items():
        path = Path(DATA_FOLDER, name)
        if check:
            stored = path.read_text() if path.exists() else ""
            sys.stdout.writelines(
                difflib.unified_diff(stored.splitlines(True), text.splitlines(True), name, "measured")
            )
            differs |= stored != text
        else:
            path.write_text(text)
    return int(differs)


def one_entry_a_line(sections: Mapping[str, Mapping[str, object]]) -> str:
    """JSON whose second level is not broken further."""
    parts = []
    for title, entries in sections.items():
        lines = ",\n".join(f"    {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        parts.append(f"  {json.dumps(title)}: {{\n{lines}\n  }}")
    return "{\n" + ",\n".join(parts) + "\n}\n"
