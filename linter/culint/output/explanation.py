"""A kernel's story on a GPU, as text and as data."""

from collections.abc import Iterator, Sequence

from culint.answers.records import Explanation, State, Story
from culint.diagnostics.wording import listed
from culint.output.json import FORMAT_VERSION, as_json
from culint.output.places import line_place
from culint.output.terminal import Paint, printable
from culint.source.files import Files

STATE_COLOURS = {state: "red" if state.fails else "dim" for state in State} | {
    State.WORKS: "green",
    State.NO_BINARY: "yellow",
    State.UNKNOWN: "cyan",
}
_TOPIC_WIDTH = 9


def text(explanations: Sequence[Explanation], files: Files, paint: Paint) -> str:
    """Of a kernel's instances that fare alike on a GPU, only the first gets its whole story."""
    paragraphs, alike = [], list[str]()
    told = set[object]()
    for each in explanations:
        overview = [
            paint(f"`{each.name}` on {listed([str(gpu.capability) for gpu in gpus], cut_short=False)}: ", "bold")
            + paint(state, STATE_COLOURS[state])
            + printable(f" ({reason})" if reason else "")
            for gpus, state, reason in each.outlooks
        ]
        paragraphs.append(overview)
        for story in each.stories:
            heading, *steps = _told(story, files, paint)
            if (key := (each.span, story.gpu, story.state)) not in told:
                paragraphs.append([heading, *steps])
            elif not overview:
                alike.append(heading)
            told.add(key)
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in (*paragraphs, alike) if lines)


def _told(story: Story, files: Files, paint: Paint) -> Iterator[str]:
    heading = paint(f"`{story.name}` on {story.gpu.capability} ({story.gpu}): ", "bold")
    yield heading + paint(story.state, STATE_COLOURS[story.state]) + printable(f" ({story.reason})")
    for topic, words, span in story.steps:
        place = "{}:{}: ".format(*line_place(span, files)) if span else ""
        yield f"  {paint(topic.ljust(_TOPIC_WIDTH), 'blue')} {paint(place, 'dim')}{printable(words)}"
    if story.help:
        yield f"{paint('help', 'cyan')}: {printable(story.help)}"


def json(explanations: Sequence[Explanation], files: Files, statements: Sequence[str]) -> str:
    kernels = [
        {
            "name": each.name,
            **dict(zip(("path", "line"), line_place(each.span, files), strict=True)),
            "gpus": {str(gpu): outlook.state for outlook in each.outlooks for gpu in outlook.gpus}
            or {str(story.gpu): story.state for story in each.stories},
            "stories": [_story(story, files) for story in each.stories],
        }
        for each in explanations
    ]
    return as_json({"version": FORMAT_VERSION, "line": statements, "kernels": kernels})


def _story(story: Story, files: Files) -> dict[str, object]:
    steps = []
    for topic, words, span in story.steps:
        path, line = line_place(span, files) if span else (None, None)
        steps.append({"topic": topic, "text": words, "path": path, "line": line})
    return {
        "gpu": str(story.gpu),
        "state": story.state,
        "reason": story.reason,
        "steps": steps,
        "help": story.help or None,
    }
