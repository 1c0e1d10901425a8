"""Lists and toolkits in workflows, Dockerfiles, packaging and presets reach the build."""

import json

import pytest

from builds import ROOT, Read, names
from culint.buildfiles.toolkit_sets import members, that_compile
from culint.cuda.archlists import parse_list
from culint.cuda.toolkits import Version
from culint.source.paths import absolute

CMAKE = {"CMakeLists.txt": "project(x CUDA)\nadd_library(a a.cu)"}
TORCH = {"setup.py": 'from torch.utils.cpp_extension import CUDAExtension\nCUDAExtension("x", ["a.cu"])'}
WORKFLOW = ".github/workflows/wheels.yml"


def refused(read):
    failing = ((entry, entry.asked & ~that_compile(entry.target)) for entry in read.build.entries)
    return [(read.text(entry.span), *map(str, members(toolkits))) for entry, toolkits in failing if toolkits]


MATRIX = """
on: {release: {}}
env: {MAX_JOBS: 2}
jobs:
  build:
    strategy:
      matrix:
        cuda: ["11.8.0", "12.4.1", "12.8.1"]
        python: ["3.11", "3.12"]
        exclude: [{cuda: "12.4.1"}]
        include:
          - {archs: "7.0 8.0"}
          - {cuda: "12.8.1", archs: "8.0 12.0+PTX"}
          - {cuda: "13.0.0", archs: "7.0 9.0"}  # café
    container: nvidia/cuda:${{ matrix.cuda }}-devel-ubuntu22.04
    steps:
      - run: pip wheel . -w dist
        env:
          TORCH_CUDA_ARCH_LIST: ${{ matrix.archs }}
"""


@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1")]
)
def test_each_row_of_a_matrix_keeps_its_toolkit(saved):
    read = Read(TORCH | {WORKFLOW: saved(MATRIX)})
    lists = [read.images(toolkit=toolkit) for toolkit in ("11.8", "12.4", "12.8", "13.0")]
    assert lists == ["sm_70 sm_80", "", "sm_80 sm_120 compute_120", "sm_90"]
    assert refused(read) == [("7.0", "13.0")]
    assert read.build.oldest_toolkit_used(absolute(ROOT, "a.cu"))[0] == Version(11, 8)


def job(*steps, head="on: {release: {}}"):
    return f"{head}\njobs:\n  build:\n    steps:\n" + "".join(f"      - {step}\n" for step in steps)


@pytest.mark.parametrize(
    "files",
    [
        {WORKFLOW: job('run: echo "TORCH_CUDA_ARCH_LIST=8.0;9.0" >> $GITHUB_ENV', "run: python -m build")},
        {WORKFLOW: job("run: TORCH_CUDA_ARCH_LIST='${{ runner.os == 'Linux' && '8.0;9.0' || '7.5' }}' pip install .")},
        {WORKFLOW: job("""{shell: pwsh, run: "$env:TORCH_CUDA_ARCH_LIST = '8.0 9.0'\\npython setup.py build"}""")},
        {
            WORKFLOW: job(
                """{uses: pypa/cibuildwheel@v2, env: {CIBW_ENVIRONMENT: 'A=1 TORCH_CUDA_ARCH_LIST="8.0 9.0"'}}"""
            )
        },
        {WORKFLOW: job("""{run: python -m cibuildwheel, env: {CIBW_ENVIRONMENT: 'TORCH_CUDA_ARCH_LIST="8.0 9.0"'}}""")},
        {
            WORKFLOW: job(
                "{id: pick, run: 'echo \"list=8.0 9.0\" >> $GITHUB_OUTPUT'}",
                "{uses: ./.github/go, with: {archs: '${{ steps.pick.outputs.list }}'}}",
            ),
            ".github/go/action.yml": 'runs: {steps: [{run: \'TORCH_CUDA_ARCH_LIST="${{ inputs.archs }}" '
            "pip install .'}]}",
        },
        {
            WORKFLOW: "jobs: {a: {uses: ./.github/workflows/b.yml, with: {cuda-archs: 8.0 9.0}}}",
            ".github/workflows/b.yml": job(
                "run: pip install -e .", head="env: {TORCH_CUDA_ARCH_LIST: '${{ inputs.cuda-archs }}'}"
            ),
        },
        {
            WORKFLOW: job("run: docker build --build-arg L='8.0 9.0' -f docker/Dockerfile ."),
            "docker/Dockerfile": "FROM x\nARG L=7.5\nENV TORCH_CUDA_ARCH_LIST=$L\nRUN pip install .",
        },
        {
            "Dockerfile": 'ARG L="8.0;9.0"\nFROM x AS base\nARG L\nENV A=1 \\\n # note\n'
            " TORCH_CUDA_ARCH_LIST=${L}\nFROM base\n"
        },
        {"Dockerfile": "FROM x\nENV TORCH_CUDA_ARCH_LIST 8.0;9.0\n"},
        {
            "gpu.dockerfile": "FROM x\nRUN --mount=type=cache,target=/c <<EOF\n"
            "export TORCH_CUDA_ARCH_LIST='8.0 9.0'\npip install .\nEOF\n"
        },
        {"pyproject.toml": '[tool.cibuildwheel.linux]\nenvironment = { TORCH_CUDA_ARCH_LIST = "8.0;9.0" }'},
        {
            "recipe/meta.yaml": '{% set archs = "8.0;9.0" %}\nbuild:\n  script_env:\n'
            "    - TORCH_CUDA_ARCH_LIST={{ archs }}\n  script: {{ PYTHON }} -m pip install ."
        },
        {
            "recipe/recipe.yaml": "build:\n  script:\n    env: {TORCH_CUDA_ARCH_LIST: 8.0;9.0}\n"
            "    content: pip install ."
        },
        {
            ".gitlab-ci.yml": ".gpu: {variables: {TORCH_CUDA_ARCH_LIST: 8.0;9.0}}\n"
            "wheel: {extends: .gpu, script: [pip wheel .]}"
        },
        {"Makefile": "export TORCH_CUDA_ARCH_LIST ?= 8.0;9.0\nwheel:\n\t@pip install ."},
        {
            "tools/wheel.py": 'import os, subprocess\nif __name__ == "__main__":\n'
            ' os.environ["TORCH_CUDA_ARCH_LIST"] = "8.0;9.0"\n subprocess.run(["pip", "wheel", "."])'
        },
    ],
    ids=lambda files: next(iter(files)),
)
def test_where_pytorchs_list_may_live(files):
    read = Read(TORCH | files)
    assert (read.images(), read.build.notices) == ("sm_80 sm_90", ())
    assert read.text(read.of().images_origin) in ("8.0;9.0", "8.0 9.0")


PRESETS = [
    {"name": "base", "hidden": True, "cacheVariables": {"CMAKE_CUDA_ARCHITECTURES": "70"}},
    {"name": "gpu", "hidden": True, "cacheVariables": {"CMAKE_CUDA_ARCHITECTURES": {"value": "80-real;90-real"}}},
    {"name": "release", "inherits": ["gpu", "base"]},
]


@pytest.mark.parametrize(
    "files",
    [
        {"CMakePresets.json": json.dumps({"configurePresets": PRESETS})},
        {"pyproject.toml": '[tool.scikit-build]\ncmake.args = ["-DCMAKE_CUDA_ARCHITECTURES=80-real;90-real"]'},
        {
            "pyproject.toml": "[tool.scikit-build.cmake.define]\n"
            'CMAKE_CUDA_ARCHITECTURES = {env = "A", default = "80-real;90-real"}'
        },
        {
            "Dockerfile": "FROM x\nCOPY . /app\nWORKDIR /app/build\n"
            'RUN cmake .. -DCMAKE_CUDA_ARCHITECTURES="80-real;90-real" && make'
        },
        {"install.sh": 'CMAKE_ARGS="-DA=1 -DCMAKE_CUDA_ARCHITECTURES=80-real;90-real" pip install .'},
        {"install.sh": 'pip install . -C cmake.define.CMAKE_CUDA_ARCHITECTURES="80-real;90-real"'},
        {"setup.py": 'from skbuild import setup\nsetup(cmake_args=["-DCMAKE_CUDA_ARCHITECTURES=80-real;90-real"])'},
        {
            "build.rs": 'fn main() { cmake::Config::new(".").define("CMAKE_CUDA_ARCHITECTURES", '
            '"80-real;90-real").build(); }'
        },
    ],
    ids=lambda files: next(iter(files)),
)
def test_where_cmakes_list_may_live(files):
    read = Read(CMAKE | files)
    assert (read.images(), read.text(read.of().images_origin)) == ("sm_80 sm_90", "80-real;90-real")


def test_a_conda_recipe_is_built_for_each_variant():
    script = (
        'if [[ $cuda_compiler_version == 11.8 ]]; then L="7.0;8.0"; else L="8.0;9.0"; fi\n'
        "TORCH_CUDA_ARCH_LIST=$L pip install ."
    )
    variants = "cuda_compiler_version: [None, 11.8, 12.6]"
    read = Read(TORCH | {"r/meta.yaml": "host: [cuda]", "r/build.sh": script, "r/conda_build_config.yaml": variants})
    assert [read.images(toolkit=toolkit) for toolkit in ("11.8", "12.6", "13.0")] == ["sm_70 sm_80", "sm_80 sm_90", ""]


def test_a_test_machine_adds_to_what_ships_and_never_narrows_it():
    tests = {".github/workflows/ci.yml": job("run: TORCH_CUDA_ARCH_LIST=7.5 pip install .", head="on: push")}
    alone = Read(TORCH | tests).of()
    assert (names(alone), alone.only_tested) == ("sm_75", True)
    beside = Read(TORCH | tests | {"Dockerfile": 'FROM x\nENV TORCH_CUDA_ARCH_LIST="8.0 9.0"'}).of()
    assert (names(beside), beside.only_tested) == ("sm_75 sm_80 sm_90", False)


def test_a_list_without_a_toolkit_is_not_blamed_for_any():
    read = Read(TORCH | {"env.sh": 'export TORCH_CUDA_ARCH_LIST="7.0 9.0"'})
    assert (read.images(toolkit="12.9"), refused(read)) == ("sm_70 sm_90", [])


def test_a_list_for_a_dependency_is_not_taken():
    assert Read(TORCH | {"deps.sh": 'TORCH_CUDA_ARCH_LIST="8.0 9.0" pip install flash-attn'}).images() is None


def test_archs_stands_in_place_of_stated_lists():
    read = Read(TORCH | {WORKFLOW: MATRIX}, archs=parse_list("8.6"))
    assert (read.images(), read.of().follows_archs) == ("sm_86", True)


def test_files_without_bearing_are_not_read():
    others = {"tools/a.py": "def (", "a.sh": "if", WORKFLOW: "[", "Dockerfile": "FROM x", "docs/Makefile": "a:"}
    build = Read(TORCH | others).build
    assert (build.notices, {f"{ROOT}/{name}" for name in others} & set(build.inputs)) == ((), set())


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (WORKFLOW, "cuda: [\n", "not valid YAML"),
        (WORKFLOW, "cuda: " + "[" * 5000, "nests too deeply"),
        (WORKFLOW, "cuda: &a [*a]", "nests too deeply"),
        (WORKFLOW, "cuda: &a0 [x]\n" + "".join(f"k{n}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "limit"),
        ("pyproject.toml", "cuda_archs = ", "not read"),
        ("CMakePresets.json", '{"cuda', "not read"),
        ("Makefile", "A = $(A) nvcc\nB := $(A)", "deeper than the limit"),
        ("Makefile", "include Makefile", "deeper than the limit"),
        ("build.rs", "// cuda\nfn main() { main() }", "deeper than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_notice_names_the_cause(name, text, cause):
    (notice,) = Read({name: text}).build.notices
    assert notice.startswith(name)
    assert cause in notice


def test_an_absent_submodule_may_take_the_list_from_the_environment():
    project = "add_subdirectory(absent)\nset(CMAKE_CUDA_ARCHITECTURES ${X_CUDA_ARCHS})\nadd_library(a a.cu)"
    read = Read({"CMakeLists.txt": project, "ci.sh": 'X_CUDA_ARCHS="80-real;90-real" cmake -S .'})
    assert read.images() == "sm_80 sm_90"


def test_a_script_that_ci_does_not_run_names_no_supported_toolkit():
    old = 'export CUDA_HOME=/usr/local/cuda-10.2 TORCH_CUDA_ARCH_LIST="6.0 7.0"'
    read = Read(TORCH | {WORKFLOW: MATRIX, "old.sh": old})
    assert read.build.oldest_toolkit_used(absolute(ROOT, "a.cu"))[0] == Version(11, 8)


def test_a_list_reaches_a_script_that_ci_starts_out_of_sight():
    workflow = job("run: conda build recipe", head="env: {CUDA_ARCHS: 80-real;90-real}")
    script = 'cmake -B b -DCMAKE_CUDA_ARCHITECTURES="$CUDA_ARCHS" .'
    assert Read(CMAKE | {WORKFLOW: workflow, "recipe/lib.sh": script}).images() == "sm_80 sm_90"


def test_installing_packages_is_not_building_the_project():
    assert Read(TORCH | {"a.sh": "TORCH_CUDA_ARCH_LIST='8.0 9.0' pip install $WHERE numpy"}).images() is None


def test_a_list_in_the_step_that_computes_a_matrix():
    workflow = """
jobs:
  plan: {steps: [{shell: python, run: 'emit(dict(archs = "8.0 9.0"))'}]}
  build:
    strategy: {matrix: '${{ fromJSON(needs.plan.outputs.matrix) }}'}
    steps: [{run: 'TORCH_CUDA_ARCH_LIST="${{ matrix.archs }}" pip wheel .'}]
"""
    assert Read(TORCH | {WORKFLOW: workflow}).images() == "sm_80 sm_90"


def test_names_of_generations():
    read = Read(TORCH | {"Dockerfile": 'FROM x\nENV TORCH_CUDA_ARCH_LIST="Turing;Ada"'})
    assert read.images() == "sm_75 compute_75 sm_89 compute_89"


def test_a_stated_list_stands_in_for_an_extension_of_which_nothing_is_known():
    script = TORCH["setup.py"].replace('["a.cu"]', "sources(), extra_compile_args=flags()")
    read = Read({"setup.py": script, "env.sh": 'export TORCH_CUDA_ARCH_LIST="8.0 9.0"'})
    assert names(read.default("a.cu")) == "sm_80 sm_90"


@pytest.mark.parametrize(("name", "is_used"), [("OTHER_CUDA_ARCHS", False), ("MINE_CUDA_ARCHS", True)])
def test_a_variable_that_is_named_for_another_package_gives_no_targets(name, is_used):
    files = {"pyproject.toml": '[project]\nname = "mine"', "Dockerfile": f'ENV {name}="80;90"\nRUN pip install .'}
    assert bool(Read(files).default("a.cu").images) == is_used


def test_a_run_with_other_options_is_not_crowded_out_by_runs_that_are_alike():
    cmake = "project(p CUDA)\nmessage(${FIELD})\nset(CMAKE_CUDA_ARCHITECTURES ${CUDA_ARCH})\n"
    cmake += "if(FIELD)\nelseif(EXTRA)\nadd_library(a a.cu)\nendif()"
    script = "".join(f'cmake . -DFIELD={n} -DCUDA_ARCH="75-real;80-real;86-real"\n' for n in "abcdefgh")
    script += 'cmake . -DEXTRA=ON -DFIELD=OFF -DCUDA_ARCH="80-real;86-real"'
    assert Read({"CMakeLists.txt": cmake, "release.sh": script}).images() == "sm_80 sm_86"


@pytest.mark.parametrize(
    ("install", "expected"),
    [
        ("sudo apt-get install -y cuda-nvcc-12-4 cuda-cudart-dev-12-4", Version(12, 4)),
        ("dnf install cuda-toolkit-11-8", Version(11, 8)),
        ("conda install -c nvidia cuda-toolkit=12.1.1", Version(12, 1)),
        ("apt-get remove cuda-toolkit-12-4", None),
        ("apt-get install cuda-cudart-12-4", None),
    ],
)
def test_a_toolkit_that_an_earlier_step_installs_is_built_with(install, expected):
    read = Read(CMAKE | {WORKFLOW: job(f"run: {install}", "run: cmake -DCMAKE_CUDA_ARCHITECTURES='80;86' .")})
    assert read.build.oldest_toolkit_used(absolute(ROOT, "a.cu"))[0] == expected


def test_a_list_that_a_script_writes_into_the_build_is_used():
    edit = """sed -i 's/CUDA_ARCHITECTURES = "native"/CUDA_ARCHITECTURES = "'"$LIST"'"/' pyproject.toml"""
    read = Read(CMAKE | {"Dockerfile": f'FROM x\nARG LIST="80-real;90-real"\nRUN {edit} && pip install .\n'})
    assert read.images() == "sm_80 sm_90"


def test_a_wrapper_out_of_sight_takes_cmakes_arguments_as_one():
    script = 'O="-DTESTS=OFF -DCMAKE_CUDA_ARCHITECTURES=80-real;90-real"\n./fetched-build.sh --cmake_options "$O"'
    assert Read(CMAKE | {"wheels.sh": script}).images() == "sm_80 sm_90"


def test_a_list_that_is_aligned_with_spaces_is_whole():
    script = 'if [ -f x ]; then L="70 80"; else L="    80 90"; fi\nSMS="$L" make'
    makefile = "a.o: a.cu\n\tnvcc -c a.cu $(foreach sm,$(SMS),-gencode arch=compute_$(sm),code=sm_$(sm))\n"
    assert Read({"Makefile": makefile, "wheels.sh": script}).images(toolkit="12.0") == "sm_70 sm_80 sm_90"


def test_a_matrix_is_that_of_a_push():
    archs = """${{ github.event_name == 'pull_request' && fromJSON('["7.5"]') || fromJSON('["8.0 9.0"]') }}"""
    workflow = job("run: TORCH_CUDA_ARCH_LIST='${{ matrix.archs }}' pip install .")
    workflow += f"    strategy:\n      matrix:\n        archs: {archs}\n"
    assert Read(TORCH | {WORKFLOW: workflow}).images() == "sm_80 sm_90"


def test_a_project_whose_cuda_sources_have_another_suffix():
    project = "project(x CUDA)\nadd_library(a a.cc)\nset_source_files_properties(a.cc PROPERTIES LANGUAGE CUDA)"
    read = Read({"CMakeLists.txt": project, "go.sh": 'cmake . -DCMAKE_CUDA_ARCHITECTURES="80-real;90-real"'}, ("a.cc",))
    assert read.images("a.cc") == "sm_80 sm_90"


STAGES = """FROM x AS other
WORKDIR /usr/src
ENV TORCH_CUDA_ARCH_LIST="7.0 7.5"
COPY server/Makefile-other Makefile
RUN make
FROM x AS first
WORKDIR /usr/src
COPY --chown=me server/first/ .
ENV TORCH_CUDA_ARCH_LIST="8.0;8.6"
RUN python setup.py build
FROM x AS second
COPY server/second /opt/kernels
ENV TORCH_CUDA_ARCH_LIST="8.9;9.0"
"""


def test_a_stage_gives_its_list_to_the_project_that_it_copies():
    builds = {f"server/{name}/setup.py": TORCH["setup.py"] for name in ("first", "second")}
    texts = {"Dockerfile": STAGES, "server/Makefile-other": "all:\n\tgit clone x\n", **builds}
    read = Read(texts, ["server/first/a.cu", "server/second/a.cu"])
    assert read.images("server/first/a.cu", "12.8") == "sm_80 sm_86"
    assert read.images("server/second/a.cu", "12.8") == "sm_89 sm_90"


def test_a_renamed_build_file_beside_the_sources_builds_the_project():
    dockerfile = 'FROM x\nCOPY make.docker Makefile\nCOPY src src\nENV TORCH_CUDA_ARCH_LIST="8.0;8.6"\nRUN make'
    read = Read({"Dockerfile": dockerfile, "make.docker": "", **TORCH})
    assert read.images(toolkit="12.8") == "sm_80 sm_86"
