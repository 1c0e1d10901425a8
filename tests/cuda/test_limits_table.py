import subprocess

import pytest

from culint.cuda import layouts, limits
from culint.cuda.configs import DEVICE, OF_TARGET, OF_TOOLKIT, targets_in, union
from culint.cuda.toolkits import FUTURE_GPU, Target, Version
from oracles import NVCC, needs, nvcc_release


@pytest.mark.parametrize("name", ["static_shared", "threads_per_sm", "blocks_per_sm", "registers_per_thread"])
def test_every_device_pass_has_one_value_of_each_limit(name):
    sets = limits.by_target(name).values()
    assert union(sets) == DEVICE & ~OF_TARGET[FUTURE_GPU]
    assert sum(configs.bit_count() for configs in sets) == union(sets).bit_count()


@pytest.mark.parametrize("name", ["threads_per_sm", "blocks_per_sm"])
def test_ptxas_and_the_headers_agree_on_what_an_sm_holds(name):
    for value, configs in limits.by_target(name).items():
        described = {target.plain for target in targets_in(configs)} & limits.gpu_limits().keys()
        assert {getattr(limits.gpu_limits()[gpu], name) for gpu in described} == {value}


def test_gpus_are_chosen_by_their_limits():
    small = limits.gpus_where(lambda gpu: 65536 < gpu.shared_opt_in < 128 * 1024)
    assert [gpu.number for gpu in targets_in(small)] == [70, 86, 88, 89, 120, 121]
    assert limits.by_gpu(lambda gpu: gpu.shared_opt_in)[232448] & OF_TARGET[Target(90)]


def test_an_alias_has_the_layout_of_its_type():
    assert layouts.toolkit_type("cuComplex") == "float2"
    assert layouts.layout_of("half2") == (4, 4)
    assert layouts.layout_of("float3") == (12, 4)
    assert layouts.layout_of("my_type") is None


@needs(NVCC)
@pytest.mark.parametrize("target", [Target(86), Target(90, "a")], ids=str)
def test_nvcc_complains_of_exactly_the_kernels_over_the_limits(tmp_path, target):
    here = OF_TOOLKIT[Version.parse(nvcc_release())] & OF_TARGET[target]
    kernels, over = [], set()
    for threads, blocks in [(65, 16), (97, 16), (512, 3), (512, 4), (32, 17), (32, 33), (2048, 0)]:
        name = f"bounds_{threads}_{blocks}_"
        kernels.append(f"__global__ void __launch_bounds__({threads}, {blocks}) {name}() {{}}")
        crowded = limits.targets_below("threads_per_sm", limits.resident_threads(threads, blocks))
        over |= {name} if here & (crowded | limits.targets_below("blocks_per_sm", blocks)) else set()
    for size in (49152, 49153, 232449):
        name = f"shared_{size}_"
        kernels.append(f"__global__ void {name}(int i) {{ volatile __shared__ char s[{size}]; s[i] = 1; }}")
        over |= {name} if here & limits.targets_below("static_shared", size) else set()
    (tmp_path / "k.cu").write_text("\n".join(f'extern "C" {kernel}' for kernel in kernels))
    command = [NVCC, "-cubin", f"-arch={target}", "k.cu"]
    words = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr.split()
    assert {word.strip("',") for word in words if word.strip("'").startswith(("bounds_", "shared_"))} == over
