import pytest

from tools.corpus.projects import pinned
from tools.planted_faults.planting import Folder, PlantingError, Shift, listing, plant

SOURCE = """\
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800
  x[threadIdx.x] *= 2;
#endif
}
void run(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major >= 8) scale<<<1, 128>>>(x);
}
"""


def failing_gpus(root, shift):
    (root / "scale.cu").write_text(SOURCE)
    [result] = plant(Folder("demo", ".", {"archs": "7.5;8.0;9.0"}, {"scale": [shift]}), root)
    return {failure.gpu for failure in result.new_failures}


@pytest.mark.parametrize(
    ("shift", "gpus"),
    [
        (Shift("scale.cu", 7, ">= 8", ">= 7"), {"sm_75"}),
        (Shift("scale.cu", 2, ">= 800", ">= 700"), set()),
    ],
)
def test_a_shift_gives_the_gpus_that_it_breaks_and_is_not_saved(tmp_path, shift, gpus):
    assert failing_gpus(tmp_path, shift) == gpus
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("scale.cu", SOURCE)]


def test_a_shift_that_does_not_fit_its_line_is_refused(tmp_path):
    with pytest.raises(PlantingError, match="exactly once"):
        failing_gpus(tmp_path, Shift("scale.cu", 1, ">= 8", ">= 7"))


def test_the_listed_folders_are_in_pinned_projects():
    faults = listing()
    assert {each.project for each in faults.folders} <= {*pinned(), *(each.name for each in faults.repositories)}
