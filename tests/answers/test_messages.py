from support import lint, lint_folder, write

COPY = '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }\n'


def test_what_is_new_beyond_the_baseline_comes_first(tmp_path):
    write(tmp_path, {"culint.toml": 'baseline = "known.json"\nmin-cuda = "12.8"', "a.cu": COPY})
    old = "5.0;5.2;6.0;6.1;7.0;7.5;8.0;8.6;8.9"
    lint_folder(tmp_path, "--archs", old, "--write-baseline")
    for flags in ((), ("--prune-baseline",)):
        result = lint_folder(tmp_path, "--archs", f"{old};10.0", *flags)
        assert result.status == 1
        assert result.findings[0]["message"].startswith("new on sm_100 since the baseline: ")


def test_advice_names_the_release_in_which_the_toolkit_changed():
    source = "#include <cub/cub.cuh>\nauto op = cub::Sum{};\n"
    [finding] = lint(source, "--min-cuda", "13.1", "--select", "missing-toolkit-guard").findings
    assert "CUDART_VERSION < 13000" in finding["help"]
