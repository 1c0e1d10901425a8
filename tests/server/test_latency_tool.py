from support import write
from tools.benchmark.server_latency import measure_latency


def test_every_edit_is_measured(tmp_path):
    write(tmp_path, {"culint.toml": "", "a.cu": "int a;"})
    latency = measure_latency(tmp_path / "a.cu", edits=3, pause=0)
    assert len(latency.edits) == 3
    assert latency.percentile(95) == max(latency.edits)
