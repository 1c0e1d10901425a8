"""What culint says of a trial."""

import json
import subprocess

from tools.compiler_trials.trials import Trial

BUILD_BREAKERS = frozenset(
    {
        "missing-arch-guard",
        "missing-ptx-isa-guard",
        "missing-toolkit-guard",
        "reachable-error",
        "shim-collision",
        "missing-include",
    }
)


class LintError(Exception):
    pass


def predicted_errors(trial: Trial, culint: str) -> list[str]:
    """The errors that claim a broken build. Raises LintError."""
    built = ["--archs", trial.arch, "--min-cuda", trial.toolkit, "--max-cuda", trial.toolkit]
    with trial.laid_out() as folder:
        (folder / "culint.toml").write_text("vendored = []\n")
        command = [culint, "check", "--no-cache", "--output-format", "json", *built, *trial.flags()]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1) or not done.stdout:
        raise LintError(done.stderr.strip()[-500:])
    return [
        f"{finding['path']}:{finding['line']}: {finding['message']}"
        for finding in json.loads(done.stdout)["findings"]
        if finding["rule"] in BUILD_BREAKERS and finding["severity"] == "error"
    ]
