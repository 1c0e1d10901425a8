"""The fix for a settled test. A flag that it leaves constant goes too, with the branches that the flag had chosen."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from culint.checks.conditions.chains import delete_if_emptied, drop_echoes, rewrite_chain, survivors_of
from culint.checks.conditions.editing import Editor
from culint.checks.conditions.if_statements import IfStatement, settle_choice
from culint.checks.conditions.pruning import pruned, replaced
from culint.checks.conditions.shapes import AND, NOT
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Site, Term, result_in
from culint.cuda.configs import Configs
from culint.cuda.toolkits import Version
from culint.diagnostics.findings import Edit
from culint.parse.lexical import occurrences, words_of
from culint.parse.summary import TOP_LEVEL, Define
from culint.preprocess.unit import Unit

_FLAG_VALUES = ("", "0", "1", "true", "false")
_RELEASE = re.compile(r"(?i)(?:cuda|nvcc|ctk|toolkit)(?:rt)?\D{0,24}?(\d\d?)(?:\.(\d\d?)|0(\d)0)?(?!\w)")
# Beside a test of the toolkit, a version with no product's name is the toolkit's.
_BARE_RELEASE = re.compile(r"(?i)\b(?:in|since|from|before|after|until|prior to|needs?|requires?) +v?(9|1\d)\.(\d)\b()")
_VAGUELY_DATED = re.compile(r"(?i)\b(?:old|older|earlier|newer|recent)\s+(?:versions of\s+)?(?:cuda|nvcc|ctk|toolkit)")
_HAS_EFFECT = re.compile(r"[\w>)\]]\s*\(|\+\+|--|(?<![=!<>])=(?!=)")
_LONGEST_EXPLANATION = 3


def explains_old_test(oldest: Version | None) -> Callable[[str], bool]:
    """Tells a short comment that is about toolkits up to the oldest supported one, and no later one."""

    def judge(comment: str) -> bool:
        if oldest is None or comment.strip().count("\n") >= _LONGEST_EXPLANATION:
            return False
        releases = _RELEASE.findall(comment) or _BARE_RELEASE.findall(comment)
        named = [Version(int(major), int(minor or digit or 0)) for major, minor, digit in releases]
        return max(named) <= oldest if named else bool(_VAGUELY_DATED.search(comment))

    return judge


class Removal:
    """`supported` are the configurations that must compile the same code afterwards."""

    def __init__(self, supported: Configs, is_obsolete: Callable[[str], bool]) -> None:
        self._supported = supported
        self._is_obsolete = is_obsolete
        self._known: dict[Site, dict[Term, bool]] = defaultdict(dict)
        self._results: dict[Unit, dict[int, bool]] = defaultdict(dict)
        self._editors: dict[Unit, Editor] = {}
        # The flags that have become constant, with their file and the definition that is left.
        self._flags: dict[str, tuple[Unit, Define | None]] = {}
        self._used: set[str] = set()

    @property
    def resolved_flags(self) -> list[str]:
        return sorted(self._used)

    def edits(self, site: Site, known: Mapping[Term, bool]) -> tuple[Edit, ...]:
        """None at all if the test cannot be taken out safely."""
        pending = [(site, dict(known))]
        while pending:
            here, terms = pending.pop()
            self._known[here] |= terms
            for name in list(self._made_constant(here)):
                pending += self._uses(name)
        if not self._edit_condition(site):
            return ()
        for other in list(self._known)[1:]:
            self._edit_condition(other)
        for unit, results in self._results.items():
            for first in {unit.chain_up_to(index)[-1] for index in results}:
                rewrite_chain(self._editor(unit), first, results, self._is_obsolete)
        for name in sorted(self._used):
            self._delete_if_unused(name)
        for unit, results in self._results.items():
            for index in results:
                delete_if_emptied(self._editor(unit), unit.summary.arms[index].parent)
        return tuple(edit for editor in self._editors.values() for edit in editor.edits())

    def _editor(self, unit: Unit) -> Editor:
        if unit not in self._editors:
            self._editors[unit] = Editor(unit)
        return self._editors[unit]

    def _made_constant(self, site: Site) -> Iterator[str]:
        unit, result = site.unit, pruned(site, site.root, self._known[site]).result
        whole: Define | None = None
        if result is None or site.kind not in ("directive", "define"):
            return
        if site.kind == "directive":
            self._results[unit][site.arm] = result
            head = unit.summary.arms[unit.chain_up_to(site.arm)[-1]]
            defines = [each for each in unit.summary.defines if head.start < each.start < head.chain_end]
        else:
            whole = unit.define_at(site.start)
            is_whole = whole and (whole.body or "").strip() == site.text.strip() and not whole.parameters
            defines = [whole] if whole and is_whole else []
        macros = unit.project.presence.macros
        for name in dict.fromkeys(define.name for define in defines):
            if name in self._flags or name in macros.flag_names or macros.definers.get(name) != unit.bit:
                continue
            fates = [(each, self._is_compiled(unit, each.arm)) for each in macros.defines_in(unit)[name]]
            left = [each for each, fate in fates if fate is not False]
            is_flag = all(each is whole or (each.body or "0").strip(" \t()") in _FLAG_VALUES for each, _ in fates)
            if is_flag and len(left) <= 1 and all(fate is not None for _, fate in fates):
                self._flags[name] = unit, left[0] if left else None
                yield name

    def _is_compiled(self, unit: Unit, arm: int) -> bool | None:
        """Whether an arm is always or never taken after the fix. None if it is still under a condition."""
        answer: bool | None = True
        for index in unit.arms_around(arm):
            left, is_decided = survivors_of(unit, unit.chain_up_to(index)[-1], self._results.get(unit, {}))
            if index not in left:
                return False
            answer = answer if is_decided else None
        return answer

    def _uses(self, name: str) -> Iterator[tuple[Site, dict[Term, bool]]]:
        project = self._flags[name][0].project
        for unit in project.mentioning(name):
            for site in project.shared(Sites).naming(unit, name):
                known = {}
                for leaf in site.root.leaves():
                    spelling = site.spelling(leaf.shape.inner)
                    words = {word for word in words_of(spelling) if not word.isdigit()} - {"defined"}
                    if name in words and words <= self._flags.keys():
                        truth = project.presence.evaluate(unit, site.start, spelling).truth
                        known[leaf] = self._result_of(name, spelling, result_in(truth, self._supported))
                if settled := {leaf: result for leaf, result in known.items() if result is not None}:
                    self._used.add(name)
                    yield site, settled

    def _result_of(self, name: str, spelling: str, evaluated: bool | None) -> bool | None:
        """Where the header is out of sight it is not known, unless the flag is no longer defined anywhere."""
        is_plain = words_of(spelling) <= {name, "defined"}
        return False if evaluated is None and is_plain and self._flags[name][1] is None else evaluated

    def _edit_condition(self, site: Site) -> bool:
        editor, known = self._editor(site.unit), self._known[site]
        result, edits = pruned(site, site.root, known)
        start, end = site.start + site.root.shape.outer[0], site.start + site.root.shape.outer[1]
        if site.kind == "directive":
            drop_echoes(editor, site.arm, " ".join(site.spelling(term.shape.inner) for term in known))
            edits = edits if result is None else ()
        elif site.kind == "define" and result is not None:
            edits = (replaced(site, site.unit.span(start, end), str(int(result))),)
            if define := site.unit.define_at(start):
                editor.delete_comment_above(define.start, self._is_obsolete)
        elif site.kind == "define" and not _stays_a_truth_value(site.root, known):
            edits = tuple(replaced(site, site.span(term.shape.outer), str(int(known[term]))) for term in known)
        elif site.kind == "code":
            statement = IfStatement.with_condition(editor, start, end)
            if _loses_an_effect(site, site.root, known):
                return False
            if result is not None and statement:
                statement.settle(result, self._is_obsolete)
            elif result is not None and settle_choice(editor, start, end, result):
                pass
            elif result is not None and _is_initialiser(editor.text, start, end):
                edits = (replaced(site, site.unit.span(start, end), str(result).lower()),)
            elif result is not None or not (statement or _stays_a_truth_value(site.root, known)):
                return False
        for edit in edits:
            editor.replace(edit.span.start, edit.span.end, edit.replacement)
        return True

    def _delete_if_unused(self, name: str) -> None:
        definer, define = self._flags[name]
        if define is None or define.body is None:
            return
        for unit in definer.project.mentioning(name):
            editor = self._editor(unit)
            for at in occurrences(name, editor.text):
                is_its_name = unit is definer and define.start < at < define.body_start
                if not (is_its_name or editor.is_changed(at) or editor.is_in_comment(at)):
                    return
        editor = self._editor(definer)
        end = editor.line_end(define.body_start + len(define.body))
        editor.delete(define.start, end)
        outermost = definer.arms_around(define.arm)[-1:]
        head = definer.summary.arms[definer.chain_up_to(outermost[0])[-1]] if define.arm != TOP_LEVEL else None
        is_alone = head is None or editor.is_emptied(head.start - 1, head.chain_end)
        start, end = (head.start, head.chain_end) if head and is_alone else (define.start, end)
        editor.delete_comment_above(
            start, lambda comment: name in comment or (editor.is_paragraph_end(end) and start > len(comment) + 1)
        )


def _stays_a_truth_value(root: Term, known: Mapping[Term, bool]) -> bool:
    """`TEST && FLAGS` is 0 or 1, which `FLAGS` alone need not be."""
    if root.operator == NOT or not root.parts:
        return bool(root.parts or root.shape.sides)
    left = [part for part in root.parts if known.get(part) is not (root.operator == AND)]
    return len(left) > 1 or _stays_a_truth_value(left[0], known)


def _loses_an_effect(site: Site, term: Term, known: Mapping[Term, bool]) -> bool:
    """Whether an operand that may do something would go, though it is evaluated before the one that decides."""
    if term in known or not term.parts:
        return False
    results = [pruned(site, part, known).result for part in term.parts]
    decisive = term.operator != AND
    count = results.index(decisive) if term.operator != NOT and decisive in results else 0
    dropped = (leaf for part in term.parts[:count] for leaf in part.leaves() if not leaf.axis and leaf not in known)
    return any(_HAS_EFFECT.search(site.spelling(leaf.shape.inner)) for leaf in dropped) or any(
        _loses_an_effect(site, part, known) for part in term.parts
    )


def _is_initialiser(text: str, start: int, end: int) -> bool:
    return text[:start].rstrip().endswith(("=", "return")) and text[end:].lstrip().startswith(";")
