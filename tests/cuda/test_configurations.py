import re

import pytest

from culint.cuda.archlists import parse_list
from culint.cuda.configs import DEVICE, HOST, OF_TARGET, OF_TOOLKIT, move_column, targets_in, toolkits_in
from culint.cuda.images import loaded_by
from culint.cuda.predefined import ARCH_MACROS, values_of
from culint.cuda.toolkits import Target, Version, can_compile
from oracles import NVCC, needs, nvcc_release, run
from support import write


@pytest.mark.parametrize(
    ("archs", "gpu", "image"),
    [
        ("8.0;8.6", 89, "sm_86"),
        ("8.6", 80, None),
        ("8.0", 90, None),
        ("8.0", 87, None),
        ("8.0+PTX", 86, "sm_80"),
        ("8.0+PTX", 120, "compute_80"),
        ("compute_75,compute_86,compute_100", 90, "compute_86"),
        ("sm_80,compute_86", 86, "sm_80"),
        ("9.0;9.0a", 90, "sm_90a"),
        ("9.0a+PTX", 100, None),
        ("10.0a", 103, None),
        ("10.0f", 103, "sm_100f"),
        ("10.3f", 100, None),
        ("100f-virtual", 120, None),
        ("12.0f;10.0+PTX", 121, "sm_120f"),
        ("10.0f", 110, None),
    ],
)
def test_which_image_a_gpu_loads(archs, gpu, image):
    loaded = loaded_by(Target(gpu), parse_list(archs))
    assert (loaded and str(loaded)) == image


@pytest.mark.parametrize("archs", ["7.5;9.0a;12.0+PTX", "75-real 90a-real 120", "sm_75,sm_90a,sm_120,compute_120"])
def test_each_tool_has_its_spelling(archs):
    assert [*map(str, parse_list(archs))] == ["sm_75", "sm_90a", "sm_120", "compute_120"]


@pytest.mark.parametrize(("archs", "cause"), [(" ; ", "empty"), ("8.0;hopper", "`hopper`"), ("9.0f", "sm_90f")])
def test_a_bad_list_names_its_fault(archs, cause):
    with pytest.raises(ValueError, match=cause):
        parse_list(archs)


def test_a_target_is_paired_only_with_toolkits_that_know_it():
    assert toolkits_in(DEVICE & OF_TARGET[Target(101)]) == [Version(12, 8), Version(12, 9)]
    assert targets_in(DEVICE & OF_TOOLKIT[Version(11, 8)])[-2:] == [Target(89), Target(90)]


def test_moving_a_column_keeps_its_toolkits():
    passes = DEVICE & OF_TARGET[Target(90, "a")]
    moved = move_column(passes | HOST, Target(90, "a"), Target(75))
    assert (targets_in(moved), toolkits_in(moved)) == ([Target(75)], toolkits_in(passes))


@needs(NVCC)
@pytest.mark.parametrize("name", ["75", "90", "90a", "100f", "103a", "121a"])
def test_predefined_macros_are_nvccs(tmp_path, name):
    toolkit, target = Version.parse(nvcc_release()), Target.parse(name)
    if not can_compile(toolkit, target):
        pytest.skip(f"CUDA {toolkit} does not know {target}")
    names = [*ARCH_MACROS, "__CUDACC__", "__NVCC__", "__CUDACC_VER_MAJOR__", "__CUDACC_VER_MINOR__", "CUDART_VERSION"]
    write(tmp_path, {"probe.cu": "".join(f'#ifdef {each}\nprobe "{each}" {each}\n#endif\n' for each in names)})
    output = run(tmp_path, NVCC, "-E", f"-gencode=arch=compute_{name},code=sm_{name}", "probe.cu")
    measured = {each: int(value) for each, value in re.findall(r'probe "(\w+)"\s+(?:#.*\s+)?(\d+)', output)}
    config = OF_TOOLKIT[toolkit] & OF_TARGET[target]
    assert {each: value for each in names for value, where in values_of(each).items() if where & config} == measured
