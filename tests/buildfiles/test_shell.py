"""The shell evaluator against bash, and what it makes of conditions that it cannot decide."""

import shutil
import subprocess

import pytest

from builds import ROOT, Read
from culint.buildfiles.collector import Collector
from culint.buildfiles.runs import Run
from culint.buildfiles.shell.interpreter import Shell
from culint.buildfiles.tree import Tree
from culint.cuda.toolkits import Version
from culint.source.files import Files
from culint.source.options import Options

SCRIPTS = r"""
V=12.8.1; echo ${V%%.*} ${V%.*} ${V#*.} ${V##*.} ${V//./} ${V/./-} ${V:0:4} ${V:3} ${#V}
A=(80 "9 0"); A+=(100); for a in "${A[@]}"; do echo "[$a]"; done; echo ${#A[@]} "${A[1]}" ${A[-1]} "${A[*]}"
L="80  90"; printf '%s;' $L "$L" x${L}y; echo
E=; echo "${E:-8.0;9.0}" "${E-unset}" ${E:+set} ${U:=a;b} $U "${U:+-D$U}"
echo 'a $b' "c \"d\" \$e" f\;g "$(echo h)"i `echo j`
M=12; N=08; echo $((M * 10 + 10#$N)) $(( $M >= 12 && M != 13 )) $(expr $M + 1)
M=12; if (( M >= 13 )); then echo a; elif [ "$M" -eq 12 -a 8 -ge 6 ]; then echo b; else echo c; fi
V=12.8; [[ $V == 12.* && ! $V =~ ^12\.[0-4]$ ]] && echo yes || echo no
V=12.8; if [[ "$V" =~ ^([0-9]+)\.([0-9]+) ]]; then echo ${BASH_REMATCH[2]}; fi
V=11.8; if [ "$V" = 12.1 ] || [ ! -z "$V" ]; then echo a; fi; test 1 -lt 2; echo $?
for V in 11.8 12.6 13.0; do case $V in 11.*|10.*) echo a;; 12.[68]) echo b; continue;; *) break;; esac; echo c; done
f() { local x=$1; shift; [ $# -gt 0 ] || return 1; echo "$x $@"; }; f a b c; f a || echo none
f() { while [ $# -gt 0 ]; do case $1 in --arch) A=$2; shift 2;; *) shift;; esac; done; }; f -v --arch 80; echo $A
IFS=. read -r a b c <<< "12.8.1"; echo $b; IFS=';' read -ra L <<< "80;90"; echo ${L[1]}
X=1; (X=2; echo $X); echo $X; Y=3 eval 'echo $Y'; N=X; echo ${!N}
echo "release 12.8, V12.8.93" | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p' | cut -d. -f2
echo "tools, release 12.8, V12" | grep -oP 'release \K[0-9.]+' | tr -d . ; echo a b c | awk '{print $2 "-" $NF}'
printf '%s\n' 12.10 12.8 | sort -V | head -n1; echo 8.0 9.0 | tr ' ' ';' | sed -E 's/\.//g; s/^/x/'
B=Cuda; echo ${B,,} ${B^^} $(dirname a/b/c) $(basename a/b.cu .cu); bash -c "echo $B \$0" >/dev/null
""".strip().splitlines()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("script", SCRIPTS, ids=range(len(SCRIPTS)))
def test_against_bash(script):
    run = Run(Collector(Tree(ROOT, [], Files()), lambda _: Options()), ROOT, Version(13, 0), None)
    expected = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=False).stdout
    assert Shell(run, ROOT).output_of(script) == expected.rstrip("\n")


PROJECT = "project(x CUDA)\nadd_library(a a.cu)"


def built_by(script, **others):
    return Read({"CMakeLists.txt": PROJECT, "ci/build.sh": script} | others)


def test_a_list_stays_with_the_toolkit_of_its_branch():
    read = built_by("""
if [ "$1" = old ]; then export CUDA_HOME=/usr/local/cuda-11.8; else export CUDA_HOME=/usr/local/cuda-12.8; fi
if [ "$1" = old ]; then L="70-real;80-real"; else L="80-real;120-real"; fi
cmake .. -DCMAKE_CUDA_ARCHITECTURES="$L"
""")
    assert (read.images(toolkit="11.8"), read.images(toolkit="12.8")) == ("sm_70 sm_80", "sm_80 sm_120")
    assert read.build.oldest_toolkit_used(f"{ROOT}/a.cu")[0] == Version(11, 8)


@pytest.mark.parametrize(
    "test",
    [
        '[ "$(nvcc --version | grep -oP "release \\K\\d+")" -ge 13 ]',
        '[[ "$CUDA_VERSION" == 13.*.* ]]',
        '[ "${CUDA_VERSION%%.*}" -gt 12 ]',
        '[ "$CUDA_VERSION" -ge 130 ]',
    ],
)
def test_tests_of_the_toolkit(test):
    read = built_by(f'L="70-real;80-real"\n{test} && L="80-real;90-real"\ncmake -S . -DCMAKE_CUDA_ARCHITECTURES="$L"')
    assert (read.images(toolkit="12.9"), read.images(toolkit="13.0")) == ("sm_70 sm_80", "sm_80 sm_90")


@pytest.mark.parametrize(
    "fetch",
    ["git clone --depth 1 https://example.org/o/other.git && cd other", "tar xf other-1.2.tar.gz; cd other-1.2/build"],
)
def test_a_list_for_another_project_is_not_taken(fetch):
    assert built_by(f'{fetch}\nexport CUDAARCHS="80;90"\ncmake . -DCMAKE_CUDA_ARCHITECTURES="80;90"').images() is None


def test_a_clone_of_the_project_itself_counts():
    script = 'git clone https://example.org/o/x.git; cd x; cmake . -DCMAKE_CUDA_ARCHITECTURES="80-real;90-real"'
    assert built_by(script).images() == "sm_80 sm_90"


def test_sourced_and_called_scripts():
    others = {"ci/env.sh": 'ARCHS="80-real;90-real"', "ci/go.sh": 'cmake -B b -D CMAKE_CUDA_ARCHITECTURES="$1"'}
    read = built_by('source "$(dirname "$0")/env.sh"\nbash ci/go.sh "$ARCHS"', **others)
    assert (read.images(), read.of().images_origin.path) == ("sm_80 sm_90", f"{ROOT}/ci/env.sh")


def test_a_script_that_calls_nvcc():
    script = 'for a in 80 90; do G="$G -gencode arch=compute_$a,code=sm_$a"; done\n$NVCC $G -DX -c a.cu -o $OUT'
    read = Read({"build.sh": "G=\r\n" + script.replace("\n", "\r\n")})
    assert (read.images(), read.of().defines, read.text(read.of().images_origin)) == (
        "sm_80 sm_90",
        (("X", "1"),),
        "80 90",
    )
