import re
import shutil
from types import SimpleNamespace

import pytest

from oracles import NVCC, needs
from support import write
from tools.compiler_trials.__main__ import main
from tools.compiler_trials.choosing import Chooser
from tools.compiler_trials.samples import SAMPLES, chosen_projects
from tools.compiler_trials.sources import sources_in
from tools.compiler_trials.trials import Verdict, read_verdicts

PROJECT = {
    "include/lib/sum.cuh": """\
#define AMPERE 800
__device__ inline unsigned sum(unsigned x) {
#if __CUDA_ARCH__ >= AMPERE
  x = __reduce_add_sync(~0u, x);
#endif
  return x;
}
""",
    "other/lib/unused.cuh": "",
    "src/a.cu": '#include "lib/sum.cuh"\n__global__ void k(unsigned* x) { atomicAdd(x, sum(*x)); }\n',
}


def test_a_source_comes_with_its_headers_and_their_folders(tmp_path):
    write(tmp_path, PROJECT)
    [source] = sources_in(tmp_path)
    assert (source.files, source.includes) == (("src/a.cu", "include/lib/sum.cuh"), ("include",))


def test_a_guard_is_loosened_to_admit_the_trials_target_and_the_choice_is_seeded(tmp_path):
    def choose():
        compiler = SimpleNamespace(toolkit="13.0", archs=["7.5", "8.0", "9.0"])
        chooser = Chooser([compiler], (), 1, lambda trial: Verdict(trial, "refused" if trial.edit else None))
        return list(chooser.verdicts([tmp_path]))

    write(tmp_path, PROJECT)
    [trial] = [verdict.trial for verdict in choose() if verdict.error]
    assert (trial.arch, trial.edit.new) == ("7.5", "#if __CUDA_ARCH__ >= 750")
    assert choose() == choose()
    with trial.laid_out() as folder:
        assert ">= 750" in (folder / "include/lib/sum.cuh").read_text()
    assert ">= AMPERE" in (tmp_path / "include/lib/sum.cuh").read_text()


@needs(NVCC)
def test_culint_is_scored_against_nvccs_verdicts(tmp_path, capsys):
    write(tmp_path / "project", PROJECT)
    verdicts = tmp_path / "verdicts.jsonl"
    assert main(["label", str(verdicts), str(tmp_path / "project"), "--nvcc", shutil.which(NVCC)]) == 0
    [error] = [verdict.error for verdict in read_verdicts(verdicts) if verdict.error]
    assert "__reduce_add_sync" in error
    assert main(["score", str(verdicts)]) == 0
    assert "| rejects | 1 | 1 |" in capsys.readouterr().out


def test_a_recorded_sample_names_its_projects_in_order(tmp_path):
    names = [each.partition("@")[0].replace("/", "+") for each in SAMPLES["second"]]
    for name in names:
        (tmp_path / name).mkdir()
    chosen = chosen_projects(SimpleNamespace(projects=[tmp_path], sample="second"))
    assert [folder.name for folder in chosen] == names
    assert all(re.fullmatch(r"[\w.-]+/[\w.-]+@[0-9a-f]{40}", each) for pins in SAMPLES.values() for each in pins)


def test_a_missing_file_is_a_usage_error(tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(["score", str(tmp_path / "absent.jsonl")])
