import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from culint.cuda.configs import DEVICE
from culint.cuda.ptx import accepted_by, minimum_isa
from culint.cuda.toolkits import Target
from culint.parse.ptx import instructions


def names(template):
    return [instruction.name for instruction in instructions(template)]


def only_form(template, constraints=()):
    (instruction,) = instructions(template, constraints)
    return instruction.form


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("", []),
        ("cp.async.wait_all", ["cp.async.wait_all"]),
        ("{\n.reg .pred p;\nsetp.ne.b32 p, %0, 0;\n@!p st.u32 [%1], %2;\n}", ["setp.ne.b32", "st.u32"]),
        ("{ .reg.b32 t; { mov.b32 t, 1 } }", ["mov.b32"]),
        ("WAIT_%=:\n  membar.gl;\n@ ! p bra.uni WAIT_%=;\nDONE: trap;", ["membar.gl", "bra.uni", "trap"]),
        ("@%%p1 ld.shared::cta.u32 %0, [%1];", ["ld.shared::cta.u32"]),
        ("// wgmma.fence.sync.aligned; not here\r\nmembar.gl; /* nor; fence.sc.gpu; */", ["membar.gl"]),
        ('.pragma "nounroll; fence.sc.gpu"; membar.gl;', ["membar.gl"]),
        ("add.f16%0, %1, %2;", ["add.f16"]),
        (".loc 1 2 3\nmembar.gl;", ["membar.gl"]),
        ("mma.sync\n  .aligned .m16n8k8 {%0}, {%1};", ["mma.sync.aligned.m16n8k8"]),
        ("spcompress.b8.b2.sp::2:4.x4 {%0};", ["spcompress.b8.b2.sp::2:4.x4"]),
        ("mov.u32 %0, %%clusterid.x;", ["mov.u32", "%clusterid"]),
        ("mov.u32 %0, %cluster_ctarank;", ["mov.u32", "%cluster_ctarank"]),
        ("{ .reg .b32 %%clusterid; mov.u32 %0, %%clusterid; }", ["mov.u32"]),
        ("\0 membar.gl; \0", ["membar.gl"]),
        ("\0mma.sync.aligned %0;", []),
        ("ld\0.u32 %0;", []),
        ("mov.u32 %0, %%clock\0;", ["mov.u32"]),
    ],
)
def test_finds_instructions(template, expected):
    assert names(template) == expected


def test_offsets_point_at_the_opcode_and_the_special_register():
    template = "/* é */ L: @p mov.u32 %0, %%smid;"
    assert [found.offset for found in instructions(template)] == [template.index("mov"), template.index("%%smid")]


@pytest.mark.parametrize(
    ("template", "operands"),
    [
        ("{ cp.async.commit_group; }", ()),
        ("max.f32 %0, %1, %2, %3", ("", "", "", "")),
        ("{ st.v2.b32 [%0 + 4], {%1, %2} }", ("address", "vector")),
        ("cp.async.bulk.tensor.2d [%0], [%1, {%2, %3}], [%4];", ("address", "address", "address")),
        ("{ .reg .pred a, q<2>; .reg .u32 t; selp.b32 t, _, a|q1, !q0; }", ("b32", "sink", "pair", "pred")),
        ("max.f32 %0, \0;", None),
        ("max.f32\0;", None),
    ],
)
def test_operand_shapes(template, operands):
    assert only_form(template).operands == operands


def test_constraints_give_operand_types():
    assert only_form("st.bulk [%0], %1, 0;", ["l", "r"]).operands == ("address", "b32", "0")


@pytest.mark.parametrize("template", ["add.\0.rn %0, %1, %2;", "add.rn.bf16\0 %0, %1, %2;", "add.rn.f%3 %0, %1, %2;"])
def test_a_modifier_that_is_partly_hidden_is_left_out(template):
    form = only_form(template)
    assert (form.modifiers, form.complete) == (("rn",), False)


@pytest.mark.parametrize(
    "template",
    [
        "add %1, %0; mov %%eax, %%ebx; prefetch (%0); prefetcht0 %0; lock; xadd %0, %1",
        "fence rw, rw",
        "fence.i",
        "fence.tso",
        "vadd.f16 q0, q1, q2",
        "vmax.s32 q0, q1, q2",
        "add.w r0, r1, r2",
        "ld.w $a0, $a1, 0",
        "ld1.16b {v0}, [x0]\n fmla v0.4s, v1.4s, v2.4s",
        "vsetvli t0, %0, e8\n vle8.v v0, (%1)\n vadd.vv v0, v0, v1",
        ".intel_syntax noprefix\n mov rax, 1",
        "v_cvt_pk_bf16_f32 %0, %1, %2",
        "s_waitcnt vmcnt(0) ; wait. then go",
        "global_load_dwordx4 %0, %1, off offset:16 glc",
    ],
)
def test_other_assembly_languages_restrict_nothing(template):
    assert all(accepted_by(found.form) in (None, DEVICE) for found in instructions(template))


@pytest.mark.parametrize(
    "piece", ["a", "a.", "a ", " ", "[", "{", "/*", '"', "@", "\0", "%", "a:", ".reg .b32 ", ",", "1"]
)
def test_long_repetitions_are_read_in_one_pass(piece):
    assert names("membar.gl;" + piece * 100_000)[0] == "membar.gl"
    assert names("mov.b32 " + piece * 100_000)[0].startswith("mov.b32")


PIECES = st.sampled_from(
    [*'{}[]();,.:@!|_%\0\n "/*<1', "::", "%0", "%%laneid", ".reg", ".pred", "cp", "ld", "mma", ".async", ".v8", ".b32"]
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(PIECES | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_can_be_read_and_judged(template):
    for found in instructions(template):
        assert template[found.offset :].lstrip("%").startswith(found.form.opcode.lstrip("%")[0])
        assert not (accepted_by(found.form) or 0) & ~DEVICE
        assert minimum_isa(found.form, Target(90)) is None or accepted_by(found.form)


STATEMENTS = st.sampled_from(
    [
        "shfl.sync.bfly.b32 %0, %1, 1, 31, -1;",
        "cvt.rn.bf16.f32 %0, %1;",
        "max.f32 %0, %1, %2;",
        "ld.global.v4.b32 {%0, %1, %2, %3}, [%4];",
        "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];",
        "mbarrier.arrive.noComplete.shared.b64 %0, [%1], %2;",
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0}, {%1}, {%2}, {%3};",
        "tcgen05.mma.cta_group::1.kind::mxf4nvf4.block_scale.block16 [%0], %1, %2, %3, [%4], [%5], p;",
    ]
)


@settings(derandomize=True, max_examples=600, deadline=None)
@given(STATEMENTS, st.integers(0, 80), st.integers(1, 30))
def test_hiding_part_of_a_statement_never_rejects_more(statement, start, length):
    whole = accepted_by(only_form(statement))
    for found in instructions(statement[:start] + "\0" + statement[start + length :]):
        assert not whole & ~(accepted_by(found.form) or DEVICE)
