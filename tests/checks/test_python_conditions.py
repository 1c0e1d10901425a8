import pytest

from support import fixed, lint

HEAD = "import torch\ndef f(x):\n    major, minor = cap = torch.cuda.get_device_capability()\n    "
FLAGS = ("--archs", "8.0")


def findings(code, *flags):
    return lint({"a.py": HEAD + code, "k.cu": ""}, *FLAGS, *flags).findings


@pytest.mark.parametrize(
    ("code", "rule", "said"),
    [
        ("return major >= 8 and minor >= 9", "split-version-compare", "`major >= 8 and minor >= 9`"),
        ("ok = x and cap[0] >= 7 and cap[1] >= 5", "split-version-compare", "8.0"),
        ("assert major != 9 or major != 10", "constant-capability-check", "true on every GPU"),
        ("return major * 10 + minor >= 900", "invalid-arch-value", "9.0 is 90"),
        ("arch = f'sm_{major}{minor}'\n    return arch >= 'sm_90'", "invalid-arch-value", "as strings, so it is false"),
        ("return torch.version.cuda >= '9.2'", "invalid-version-value", "as strings"),
        (
            "major, minor = map(int, torch.version.cuda.split('.'))\n    return major >= 12 and minor >= 4",
            "split-version-compare",
            "13.0",
        ),
    ],
)
def test_reported(code, rule, said):
    [finding] = findings(code)
    assert (finding["rule"], finding["path"]) == (rule, "a.py")
    assert said in finding["message"]
    assert findings(code, "a.py") == [finding]


@pytest.mark.parametrize(
    "code",
    [
        "return cap >= (8, 9)",
        "for each in x:\n        if major >= 9:\n            break",
        "return major > 8 or (major == 8 and minor >= 9)",
        "if major > 8:\n        return True\n    return major >= 8 and minor >= 9",
        "return torch.version.cuda >= '12.3'",
        "return x.major >= 3 and x.minor >= 9",
        "return f'{major}{minor}' == '90'",
        "return major >= 8 and minor >= 9  # culint: ignore[split-version-compare]",
    ],
)
def test_accepted(code):
    assert findings(code) == []


def test_a_number_is_fixed():
    assert fixed({"a.py": HEAD + "return major >= 90\n"}, *FLAGS)["a.py"].endswith("return major >= 9\n")
