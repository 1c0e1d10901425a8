import pytest

from culint.cuda.configs import DEVICE, FUTURE, OF_TARGET, OF_TOOLKIT, targets_in, toolkits_in
from culint.cuda.ptx import accepted_by, minimum_isa
from culint.cuda.toolkits import FUTURE_GPU, FUTURE_TOOLKIT, TARGETS, Target, Version
from culint.parse.ptx import instructions

BULK = "cp.async.bulk.{}.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"


def form(template, constraints=()):
    return instructions(template, constraints)[-1].form


def targets(template):
    return targets_in(accepted_by(form(template)) & ~FUTURE)


@pytest.mark.parametrize(
    ("template", "lowest"),
    [
        ("add.f32 %0, %1, %2;", 30),
        ("ld.global.nc.f32 %0, [%1];", 32),
        ("add.f16x2 %0, %1, %2;", 53),
        ("fma.rn.bf16 %0, %1, %2, %3;", 80),
        ("add.bf16 %0, %1, %2;", 90),
        ("cvt.rn.e5m2x2.f32.satfinite %0, %1, %2;", 89),
        ("max.f32 %0, %1, %2;", 30),
        ("max.f32 %0, %1, %2, %3;", 100),
        ("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];", 30),
        ("ld.global.v4.b64 {%0, %1, %2, %3}, [%4];", 100),
        ("mbarrier.arrive.shared.b64 %0, [%1];", 80),
        ("mbarrier.arrive.shared.b64 %0, [%1], %2;", 90),
        ("mbarrier.arrive.noComplete.shared.b64 %0, [%1], %2;", 80),
        ("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0}, {%1}, {%2}, {%3};", 75),
        ("mma.aligned.sync.row.col.m16n8k16.f32.f16.f16.f32 {%0}, {%1}, {%2}, {%3};", 80),
        ("mov.u32 %0, %%cluster_ctarank;", 90),
        ("cp.async.\0.shared.global [%0], [%1], 16;", 80),
        ("shfl.\0.b32 %0, %1, 1, 31, -1;", 30),
    ],
)
def test_forms_that_need_a_target_or_higher(template, lowest):
    assert targets(template) == [target for target in TARGETS if target.number >= lowest]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("wgmma.fence.sync.aligned;", "90a"),
        ("wgmma.mma_async.sync.aligned.m64n%5k16.f32.f16.f16 \0;", "90a"),
        ("tcgen05.mma.cta_group::1.kind::i8 [%0], %1, %2, %3, p;", "100a 101a 110a"),
        ("cvt.rs.f16x2.f32 %0, %1, %2, %3;", "100a 103a 107a"),
        ("redux.sync.max.f32 %0, %1, -1;", "100f 100a 103f 103a 107f 107a"),
    ],
)
def test_irregular_target_sets(template, expected):
    assert targets(template) == [Target.parse(name) for name in expected.split()]


@pytest.mark.parametrize(
    ("template", "target", "isa", "first_toolkit"),
    [
        (BULK.format("shared::cluster.global"), 90, "8.0", "12.0"),
        (BULK.format("shared::cluster.shared::cta"), 90, "8.0", "12.0"),
        (BULK.format("shared::cta.global"), 90, "8.6", "12.8"),
        ("cvt.rn.f16x2.e4m3x2 %0, %1;", 89, "8.1", "12.1"),
        ("cvt.rn.f16x2.e4m3x2 %0, %1;", 90, "7.8", "11.8"),
        ("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];", 75, "6.5", "10.2"),
        ("cp.async.cg.shared.global [%0], [%1], 16, %2;", 80, "7.0", "11.0"),
        ("{ .reg .pred p; cp.async.cg.shared.global [%0], [%1], 16, p; }", 80, "7.5", "11.5"),
        ("mov.u32 %0, %%laneid;", 30, "6.0", "9.0"),
    ],
)
def test_minimum_isa_and_first_toolkit(template, target, isa, first_toolkit):
    assert minimum_isa(form(template), Target(target)) == Version.parse(isa)
    assert toolkits_in(accepted_by(form(template)) & OF_TARGET[Target(target)])[0] == Version.parse(first_toolkit)


def test_the_size_of_a_bulk_store_counts_only_where_it_is_known():
    store = "st.bulk.weak.shared::cta [%0], %1, 0;"
    needed = [str(minimum_isa(form(store, known), Target(100))) for known in ([], ["r", "l"], ["r", "r"])]
    assert needed == ["8.6", "8.6", "9.1"]  # CUDA 13.0 has ISA 9.0, but fails on a 32-bit size.


def test_no_isa_helps_on_a_target_that_lacks_the_instruction():
    assert minimum_isa(form("wgmma.fence.sync.aligned;"), Target(90)) is None


def test_forms_that_were_withdrawn():
    accepted = accepted_by(form("vote.ballot.b32 %0, p;"))
    assert toolkits_in(accepted & OF_TARGET[Target(70)])[-1] == Version(10, 0)
    assert toolkits_in(accepted & OF_TARGET[Target(62)])[-1] == Version(12, 9)


def test_the_future_is_like_the_newest_toolkit_and_plain_gpu():
    assert accepted_by(form("add.f32 %0, %1, %2;")) == DEVICE
    assert accepted_by(form("griddepcontrol.wait;")) & OF_TARGET[FUTURE_GPU]
    wgmma = accepted_by(form("wgmma.fence.sync.aligned;"))
    assert wgmma & FUTURE == OF_TOOLKIT[FUTURE_TOOLKIT] & OF_TARGET[Target(90, "a")]


@pytest.mark.parametrize("template", ["frobnicate.b32 %0;", "cp.async.frobnicate [%0];", "mov.u32 %0, %%frobnicate;"])
def test_unknown_instructions_have_no_answer(template):
    assert accepted_by(form(template)) is None
    assert minimum_isa(form(template), Target(90)) is None
