import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from culint.cuda.configs import FUTURE, union
from culint.cuda.ptx import Entry, Table, accepted_by
from culint.cuda.ptx_forms import Form
from culint.cuda.toolkits import MAX_ISA, TARGETS, Target, Version
from tools.nvidia_packages import cache_folder
from tools.ptx_table.corpus import survey
from tools.ptx_table.learn import learn
from tools.ptx_table.matrix import BIT, CELLS, EVERY_CELL, as_configs, form_of, ptxas
from tools.ptx_table.patterns import held_out, read_pattern
from tools.ptx_table.releases import disagreements
from tools.ptx_table.requirements import describe


def cells(lowest, isa=(6, 0)):
    return union(bit for cell, bit in BIT.items() if cell.target.number >= lowest and cell.isa >= isa)


def unpacked(toolkit):
    if not cache_folder("nvcc", toolkit).is_dir():
        pytest.skip(f"ptxas {toolkit} is not in the cache; `python -m tools.ptx_table verify` fetches it")
    return ptxas(toolkit)


def test_a_pattern_gives_every_choice_with_at_most_two_options():
    statements = list(read_pattern("op(.a)(.b)(.c+%p).<u16,v2.u64> $v").statements())
    assert len(statements) == 2 * 7
    assert {"op.u16 %h1;", "op.a.c.v2.u64 {%rd1, %rd2}, %p3;"} < set(statements)


def test_held_out_statements_are_not_probes():
    pattern = read_pattern("op(.a)(.b)(.c).u32 $1")
    unseen = held_out([pattern], tries=100, seed=0)
    assert "op.a.b.c.u32 %r1;" in unseen
    assert set(unseen).isdisjoint(pattern.statements())


def test_learnt_rules_cover_combinations_that_were_not_probed():
    entries = learn(
        {
            Form("op", ("u32",)): EVERY_CELL,
            Form("op", ("f16",)): cells(53),
            Form("op", ("fast", "u32")): cells(30, (8, 1)),
        }
    )
    assert entries["op"].rules == {"f16": "sm_53+", "fast": "sm_50+ from ISA 8.1"}
    assert Table(entries).accepted_by(Form("op", ("f16", "fast"))) & ~FUTURE == as_configs(cells(53, (8, 1)))


RECTANGLES = st.tuples(st.sets(st.sampled_from(TARGETS)), *[st.sampled_from(list(MAX_ISA))] * 2)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(RECTANGLES, max_size=4))
def test_requirements_read_back_as_they_were_measured(rectangles):
    measured = cells(120) | union(
        BIT[cell]
        for targets, first, last in rectangles
        for cell in CELLS
        if cell.target in targets and first <= cell.toolkit <= last
    )
    table = Table({"op": Entry(rules={"*": describe(measured)})})
    assert table.accepted_by(Form("op")) & ~FUTURE == as_configs(measured)


def test_survey_turns_inline_ptx_into_statements(tmp_path):
    source = 'asm volatile("{ .reg .pred p;\\n" // note\n "@p shl.b32 %0, %1, %2; }" : "=r"(a) : "r"(b), "n"(2));'
    (tmp_path / "a.cu").write_text(source)
    uses, spellings = survey([str(tmp_path)])
    assert uses.total() == 1
    assert "shl.b32 %r1, %r2, 1;" in spellings[next(iter(uses))]


STATEMENTS = [
    "ld.global.foo::bar.u32 %r1, [%rd2];",
    "add.bf16 %h1, %h2, %h3;",
    "elect.sync %r1|%p2, %r3;",
    "vote.ballot.b32 %r1, %p2;",
    "st.bulk.weak.shared::cta [%r1], %r2, 0;",
    "mbarrier.arrive.shared.b64 %rd1, [%r2], %r3;",
    "cp.async.wait_all;",
]


@pytest.mark.parametrize(("toolkit", "target"), [("11.7", "80"), ("11.8", "90"), ("12.9", "60"), ("13.0", "100a")])
def test_batches_and_the_table_agree_with_assembling_each_statement(toolkit, target):
    toolkit, target = Version.parse(toolkit), Target.parse(target)
    assembler, isa = unpacked(toolkit), MAX_ISA[toolkit]
    expected = {statement for statement in STATEMENTS if assembler.assembles(statement, isa, target)}
    assert assembler.accepted(STATEMENTS, isa, target) == expected
    here = as_configs(BIT[toolkit, isa, target])
    assert {statement for statement in STATEMENTS if (accepted_by(form_of(statement)) or 0) & here} == expected


def test_a_release_has_the_targets_and_isa_that_are_listed():
    unpacked(Version(12, 8))
    assert list(disagreements(Version(12, 8))) == []
