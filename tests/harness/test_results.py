"""Reading a results folder that has been compressed, edited or damaged."""

import gzip
import json
import os

import pytest

from folders import make_folder
from gclab import results
from gclab.errors import UsageError
from gclab.files import write_lines


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path / "r", {"a": 1, "b": 2}, rounds=3,
                       change=lambda run: run.update(log=f"logs/{run['id']}.events.gz"))


def compress(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def test_gzipped_files_give_the_same_report(gclab, folder, tmp_path):
    gclab("report", folder, "-o", tmp_path / "before")
    for path in list(folder.glob("*.jsonl")):
        compress(path)
    gclab("report", folder)
    for name in ("summary.csv", "report.html"):
        assert (folder / name).read_bytes() == (tmp_path / "before" / name).read_bytes()
    assert "No change beyond noise in 2 configurations" in gclab("compare", folder, folder).stdout


def test_runs_may_be_added_beside_gzipped_ones(folder):
    runs = results.load(folder).runs
    write_lines(folder / "runs.jsonl", runs[:4])
    compress(folder / "runs.jsonl")
    write_lines(folder / "runs.jsonl", runs[3:])
    assert sorted(results.load(folder).runs, key=lambda run: run["id"]) == runs


def test_a_gzipped_file_cut_short_is_refused(folder):
    compress(folder / "runs.jsonl")
    (folder / "runs.jsonl.gz").write_bytes((folder / "runs.jsonl.gz").read_bytes()[:-20])
    with pytest.raises(UsageError, match="runs.jsonl.gz: Compressed file ended"):
        results.load(folder)


def test_a_folder_saved_on_windows_reads_the_same(folder):
    clean = results.load(folder)
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").strip())
    assert results.load(folder) == clean


@pytest.mark.parametrize("name, damage, field", [
    ("runs.jsonl", {"id": [1]}, "id"),
    ("runs.jsonl", {"collector": ["a"]}, "collector"),
    ("runs.jsonl", {"checksum": {}}, "checksum"),
    ("runs.jsonl", {"mutators": None}, "mutators"),
    ("runs.jsonl", {"status": "fine"}, "status"),
    ("runs.jsonl", {"wall_s": float("nan")}, "wall_s"),
    ("runs.jsonl", {"heap_multiple": -1}, "heap_multiple"),
    ("runs.jsonl", {"log": 7}, "log"),
    ("runs.jsonl", {"events": {"phases": {"mark": [1]}}}, "events.phases.mark"),
    ("profiles.jsonl", {"allocated_bytes": "much"}, "allocated_bytes"),
    ("minheap.jsonl", {"too_small": None}, "too_small"),
    ("sessions.jsonl", {"warnings": 3}, "warnings"),
    ("sessions.jsonl", {"command": ["gclab", 3]}, "command.1"),
])
def test_a_damaged_record_gets_its_file_line_and_field(folder, name, damage, field):
    records = [json.loads(line) for line in (folder / name).read_text().splitlines()]
    write_lines(folder / name, [*records[:-1], records[-1] | damage])
    with pytest.raises(UsageError, match=f"{name}:{len(records)}: .* no valid {field}$"):
        results.load(folder)


def test_a_report_in_an_ascii_locale(gclab, folder):
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "at 3? the minimum heap" in gclab("report", folder, env=ascii_only).stdout
    assert "at 3× the minimum heap" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_folder_without_its_logs_or_runs(gclab, folder):
    assert "holds no log" in gclab("export", folder, "--run", "0-0", status=2).stderr
    write_lines(folder / "runs.jsonl", [])
    assert "holds no runs" in gclab("report", folder, status=2).stderr
