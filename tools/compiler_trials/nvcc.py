"""Asking one release of nvcc whether a trial compiles."""

import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.compiler_trials.trials import Trial, Verdict

# Each stage gets this much CPU time, so that a busy machine gives the same verdicts.
CPU_SECONDS = 6
CPU_SECONDS_FOR_PTX = 90

_ERROR = re.compile(r"^.*\b(?:error|fatal)\b *(?:#[\w-]+ *)?:.*$", re.MULTILINE)
_OUT_OF_TIME = re.compile(r"CPU time limit|died due to signal|Killed")
# These are packaged apart from the compiler, so their absence says nothing about the release.
_NOT_INSTALLED = re.compile(r"\b(?:cu(?:blas|rand|sparse|fft|solver|da_profiler)|nvml|nvrtc|nvT)\S*: No such file")


class Nvcc:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        release = re.search(r"release (\d+\.\d+)", self._output("--version"))
        if not release:
            raise ValueError(f"{path} is not nvcc")
        self.toolkit = release[1]
        self.archs = [f"{sm[:-1]}.{sm[-1]}" for sm in re.findall(r"sm_(\d+)", self._output("--list-gpu-code"))]

    def _output(self, flag: str) -> str:
        return subprocess.run([self._path, flag], capture_output=True, text=True, check=False).stdout

    def compile(self, trial: Trial, *options: str) -> subprocess.CompletedProcess[str]:
        """The device pass, through ptxas."""
        return self._run(trial, CPU_SECONDS, "-cubin", "-o", "trial.cubin", *options)

    def ptx(self, trial: Trial) -> str | None:
        """With a line table. None, and a line on stderr, if the trial does not compile."""
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "trial.ptx")
            done = self._run(trial, CPU_SECONDS_FOR_PTX, "-ptx", "-lineinfo", "-o", str(output))
            if done.returncode == 0:
                return output.read_text(errors="replace")
        error = _ERROR.search(done.stdout)
        print(f"{trial}: {error[0][:300] if error else done.stdout[-200:]}", file=sys.stderr)
        return None

    def _run(self, trial: Trial, seconds: int, *options: str) -> subprocess.CompletedProcess[str]:
        target = f"-arch=sm_{trial.arch.replace('.', '')}"
        flags = [target, "-std=c++17", "--expt-relaxed-constexpr", "--extended-lambda", "-w", *options]
        with trial.laid_out() as folder:
            return subprocess.run(
                [self._path, *flags, *trial.flags(), trial.source.file],
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
                check=False,
            )

    def judge(self, trial: Trial) -> Verdict:
        done = self.compile(trial, "-Xptxas=-O0")  # Its optimiser rejects nothing that a guard could mend.
        if done.returncode == 0:
            return Verdict(trial, None)
        error = _ERROR.search(done.stdout)
        if not error or _OUT_OF_TIME.search(done.stdout) or _NOT_INSTALLED.search(done.stdout):
            return Verdict(trial, done.stdout[-200:], counted=False)
        return Verdict(trial, re.sub(r"^ptxas \S+ line \d+; ", "ptxas: ", error[0])[:400])
