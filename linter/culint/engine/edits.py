"""What an edit changed, as far as other files can tell without reading this one."""

from msgspec import structs

from culint.parse.summary import Summary

# What only a reader of the file's code can make use of.
_OF_CODE = ("words", "digest", "array_bounds", "version_comments")
_OFFSETS = ("start", "end")


def words_changed(before: Summary | None, after: Summary | None) -> set[str] | None:
    """The words that came or went. None if a directive changed too, which may bear on anything."""
    if before is None or after is None or _skeleton(before) != _skeleton(after):
        return None
    return set(before.words.split()).symmetric_difference(after.words.split())


def _skeleton(summary: Summary) -> object:
    """Everything but the code, with the order of the directives in place of their offsets."""
    fields = {name: value for name, value in structs.asdict(summary).items() if name not in _OF_CODE}
    lists = {
        name: each for name, each in fields.items() if isinstance(each, list) and each and hasattr(each[0], "start")
    }
    directives = sorted(
        (each.start, name, [value for key, value in structs.asdict(each).items() if not key.endswith(_OFFSETS)])
        for name, items in lists.items()
        for each in items
    )
    return {name: fields[name] for name in fields.keys() - lists.keys()}, [each[1:] for each in directives]
