"""What an edit changed, as far as other files can tell without reading this one."""

from culint.engine.stamps import digest_of
from culint.parse.summary import TOP_LEVEL, Define, ErrorDirective, Include, Summary

# Among the words that came or went, one that starts like this stands for all of a file's `#if`s.
CONDITIONS = "#"
_KEPT = ("name", "parameters", "body", "angled")


def words_changed(before: Summary | None, after: Summary | None) -> set[str] | None:
    """None if a macro, an include or what selects one changed too, which may bear on anything."""
    if before is None or after is None or _reaching_others(before) != _reaching_others(after):
        return None
    return _words(before) ^ _words(after)


def _words(summary: Summary) -> set[str]:
    arms = [(each.keyword, each.condition, each.parent, each.previous) for each in summary.arms]
    return {*summary.words.split(), f"{CONDITIONS}{digest_of(arms)}"}


def _reaching_others(summary: Summary) -> object:
    """The directives other than `#if`, in order, each with the conditions that lead to it in place of its offsets."""

    def conditions(arm: int) -> list[tuple[str, str]]:
        found = []
        while arm != TOP_LEVEL:
            each = summary.arms[arm]
            found.append((each.keyword, each.condition))
            arm = each.parent if each.previous == TOP_LEVEL else each.previous
        return found

    others: list[Define | Include | ErrorDirective] = [*summary.defines, *summary.includes, *summary.errors]
    directives = [
        (conditions(each.arm), [getattr(each, field, "") for field in _KEPT])
        for each in sorted(others, key=lambda each: each.start)
    ]
    return directives, summary.generated, summary.has_chevrons, summary.is_guarded
