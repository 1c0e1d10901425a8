import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import CULINT, write


@pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim (nvim) on PATH")
def test_in_neovim(tmp_path):
    project, result = tmp_path / "project", tmp_path / "result.json"
    write(project, {"culint.toml": "", "a.cu": "void f(int n) {\n}\n#if /* 漢😀 */ __CUDA_ARCH__ >= 80\n#endif\n"})
    homes = {f"XDG_{kind}_HOME": str(tmp_path / "home") for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    script = Path(__file__).with_name("neovim.lua")
    subprocess.run(
        ["nvim", "--headless", "--clean", "-n", "-c", "lua dofile(vim.env.SCRIPT)"],
        cwd=project,
        env={**os.environ, **homes, "SERVER": json.dumps([*CULINT, "server"]), "RESULT": result, "SCRIPT": script},
        stdin=subprocess.DEVNULL,
        check=True,
        timeout=600,
    )
    seen = json.loads(result.read_bytes())
    assert "failure" not in seen, seen
    assert seen["underlined"] == {"invalid-arch-value": "__CUDA_ARCH__ >= 80", "vla": "values[n]"}
    assert seen["fixed"] == "#if /* 漢😀 */ __CUDA_ARCH__ >= 800"
    assert "compiled for sm_80 or later" in seen["hover"]
