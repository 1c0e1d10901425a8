from culint.engine import script_scanning
from culint.engine.cache import Cache
from culint.engine.stamps import Stamps
from culint.parse.python_scan import scan_script
from culint.source.files import Files


def test_only_an_edited_script_is_scanned_again(tmp_path, monkeypatch):
    paths = [tmp_path / f"m{index}.py" for index in range(30)]
    for path in paths:
        path.write_text(f"def {path.stem}(): pass\n")
    scanned = []
    monkeypatch.setattr(script_scanning, "scan_script", lambda *given: scanned.append(given[1]) or scan_script(*given))

    def run():
        scanned.clear()
        cache = Cache(str(tmp_path), str(tmp_path / "cache"), {})
        return script_scanning.scanned_scripts(Stamps({}, {}), cache, Files({}), map(str, paths))

    first = run()
    assert run() == first
    assert scanned == []
    paths[3].write_text("def asks():\n    return torch.cuda.get_device_capability()\n")
    assert [each.name for each in run()[str(paths[3])].askers] == ["asks"]
    assert scanned == [str(paths[3])]
