"""Command lines of Clang and nvcc, and the kernel builder's choice of targets."""

import json

import pytest

from builds import Read
from culint.cuda.archlists import parse_list
from support import write


def compiled_by(command, **options):
    return Read(
        {"compile_commands.json": json.dumps([{"directory": ".", "file": "a.cu", "command": command}])}, **options
    )


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("clang++ --offload-arch=sm_75,sm_80 --no-offload-arch=sm_75", "sm_80"),
        ("clang++ --cuda-gpu-arch=sm_75 --no-cuda-gpu-arch=all --cuda-gpu-arch=sm_80", "sm_80"),
        ("clang++ --cuda-gpu-arch=sm_75 --cuda-gpu-arch=sm_80 --cuda-include-ptx=sm_80", "sm_75 sm_80 compute_80"),
        ("clang++ --cuda-gpu-arch=sm_80 --cuda-include-ptx=all --no-cuda-include-ptx=sm_80", "sm_80"),
        ("nvcc -ptx -arch=sm_90a", "sm_90a compute_90a"),
        ("nvcc -gencode code=sm_86,arch=compute_80", "sm_86"),
        ("nvcc -arch=all-major", "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120"),
        ("nvcc -arch=native", None),
    ],
)
def test_targets_of_a_command(command, expected):
    assert compiled_by(command).images() == expected


def test_a_response_file_is_read(tmp_path):
    write(tmp_path, {"flags.rsp": "--offload-arch=sm_80 -DA=1,2"})
    read = compiled_by("clang++ @flags.rsp", root=str(tmp_path))
    assert (read.images(), read.of().defines) == ("sm_80", (("A", "1,2"),))


@pytest.mark.parametrize(
    ("capabilities", "archs", "expected"),
    [
        (["8.0", "9.0", "9.0a"], None, "sm_80 sm_90a"),
        (["6.1+PTX", "8.0"], None, "sm_61 compute_61 sm_80"),
        (["7.5", "8.0", "9.0a"], "8.6", "sm_80"),
        (["9.0a"], "8.6", None),
    ],
)
def test_the_kernel_builder_picks_an_entry_for_each_gpu(capabilities, archs, expected):
    manifest = f'[kernel.a]\nsrc = ["a.cu"]\ncuda-capabilities = {json.dumps(capabilities)}'
    read = Read({"build.toml": manifest}, archs=archs and parse_list(archs))
    assert (read.images(toolkit="12.8"), read.of().is_compiled) == (expected, expected is not None)
