"""The checklist for porting to a GPU."""

from collections.abc import Iterator, Sequence

from culint.answers.porting import Item, Topic
from culint.cuda.toolkits import Target
from culint.output.places import line_place
from culint.output.terminal import Paint, printable
from culint.source.files import Files

_MOST_LISTED = 12
_HEADINGS: dict[Topic, str] = {
    "lists": "Lists to extend",
    "kernels": "Kernels that it would still not run",
    "tests": "Tests that pass it by",
    "tables": "Tables that pass it by",
    "limits": "Limits that it lowers",
}


def text(targets: Sequence[Target], items: Sequence[Item], files: Files, paint: Paint, *, verbose: bool) -> str:
    def lines() -> Iterator[str]:
        for target in targets:
            yield paint(f"Checklist for {target}", "bold")
            for topic, heading in _HEADINGS.items():
                own = [item for item in items if (item.target, item.topic) == (target, topic)]
                yield paint(f"{heading}:", "blue") + ("" if own else " none found")
                shown = own if verbose else own[:_MOST_LISTED]
                for item in shown:
                    place = "{}:{}: ".format(*line_place(item.span, files)) if item.span else ""
                    yield printable(f"  [ ] {place}{item.text}")
                if rest := len(own) - len(shown):
                    yield f"  and {rest:,} more; --verbose shows them"
            yield ""

    return "".join(f"{line}\n" for line in lines())


def records(items: Sequence[Item], files: Files) -> list[dict[str, object]]:
    places = (line_place(item.span, files) if item.span else (None, None) for item in items)
    return [
        {"arch": str(item.target), "topic": item.topic, "message": item.text, "path": path, "line": line}
        for item, (path, line) in zip(items, places, strict=True)
    ]
