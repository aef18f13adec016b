"""The baselines keep their roots and their limit, and their collections reach the event log."""

import subprocess

import pytest
from direct import bench, every_collector, traits

from gclab import build, collectors
from gclab.analysis.summary import summarise


@every_collector
def test_roots_limit_and_successive_heaps(collector, root):
    if not traits(collector)["baseline"]:
        pytest.skip("gclab check covers it")
    source = root / "tests/harness/programs/baseline.c"
    program = build.user_program(collectors.resolve(collector), source)
    done = subprocess.run([program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("collector, collects", [("libgc", True), ("malloc", False),
                                                 ("nogc", False)])
def test_the_log_has_each_collection(collector, collects, tmp_path):
    log = tmp_path / "events"
    result = bench(collector, "binarytrees depth=13", 2, options=f"events={log}")
    summary = summarise(log)
    assert summary["collections"] == result.collections
    assert (result.collections > 0) == (summary["max_pause_s"] > 0) == collects


def test_libgc_clears_ephemerons_and_runs_finalizers():
    settings = "weak operations=60000 keys=1000 finalized=0.5"
    result = bench("libgc", settings, options="heap=4M")
    assert result.allocated_bytes > 8 * (4 << 20)
    assert result.live_objects == pytest.approx(bench("copying", settings).live_objects, rel=0.05)
