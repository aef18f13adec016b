"""`gclab run`: the method, and surviving whatever interrupts it."""

import json
import os
import resource
import signal
import subprocess
import time

import pytest

from gclab import files, results

TWO_COLLECTORS = """
    collectors = ["copying", "marksweep"]
    repetitions = 3
    workloads = [{ name = "puppet.c", args = %s }]
    heap.sizes = ["16M"]
    """


@pytest.fixture
def run(gclab, puppet, tmp_path):
    def run(path, *arguments, folder="out", **options):
        return gclab("run", path, "-o", folder, "--no-report", *arguments, cwd=tmp_path, **options)
    return run


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_heaps_are_multiples_of_the_smallest_minimum(gclab, experiment_file, puppet, tmp_path):
    path = experiment_file("""
        collectors = ["libgc", "copying", "marksweep", "nogc"]
        repetitions = 2
        workloads = [{ name = "puppet.c", args = ["hold", 4096] }]
        heap.multiples = [1.1, 4]
        """)
    gclab("run", path, cwd=tmp_path)
    folder = tmp_path / "results/trial"
    found = results.load(folder)
    minima = {each["collector"]: each for each in found.minimum_heaps}
    assert {name: each["sets_grid"] for name, each in minima.items()} == {
        "copying": False, "marksweep": True}
    smallest = minima["marksweep"]["bytes"]
    outcomes = {(each["collector"], each["heap_bytes"], each["status"]) for each in found.runs}
    assert {("copying", round(1.1 * smallest), "oom"), ("copying", 4 * smallest, "ok"),
            ("marksweep", round(1.1 * smallest), "ok"), ("nogc", None, "ok")} <= outcomes
    assert len(found.runs) == found.experiment["planned_runs"] == 14
    assert found.experiment["reference"] == "copying"
    assert found.profiles[0]["events"]["counters"]["size-1024"] == 8192
    assert found.sessions[0]["machine"]["cores"] and "-O" in found.sessions[0]["flags"]
    kept = [each["log"] for each in found.runs if each["log"]]
    assert len(kept) == 4 and all((folder / log).exists() for log in kept)
    assert (folder / "report.html").exists() and (folder / "summary.csv").exists()


def test_heaps_may_be_multiples_of_the_largest_minimum(run, experiment_file, tmp_path):
    run(experiment_file("""
        collectors = ["copying", "marksweep", "libgc"]
        repetitions = 1
        workloads = [{ name = "puppet.c", args = ["hold", 4096] }]
        heap = { multiples = [1.1], of = "largest", precision = 0.1, confirmations = 1 }
        """))
    found = results.load(tmp_path / "out")
    minima = {each["collector"]: each["bytes"] for each in found.minimum_heaps}
    assert minima.keys() == {"copying", "marksweep", "libgc"}
    assert {(each["heap_bytes"], each["status"]) for each in found.runs} == {
        (round(1.1 * max(minima.values())), "ok")}


def test_failures_are_results(run, experiment_file, tmp_path):
    (tmp_path / "words").write_text("some input")
    path = experiment_file("""
        collectors = ["copying", "marksweep", "incremental"]
        repetitions = 1
        heap.sizes = ["growing"]
        workloads = [
            { name = "puppet.c", label = "crash", args = ["crash"] },
            { name = "puppet.c", label = "differs", args = ["favour", "marksweep"] },
            { name = "puppet.c", label = "clock", args = ["clock"] },
            { name = "puppet.c", label = "steady", args = ["clock"], ignore_lines = ["^time:"] },
            { name = "puppet.c", label = "input", args = ["echo"], input = "words" }]
        """)
    assert "7 runs crashed or gave a wrong result" in run(path, status=1).stderr
    runs = {(each["workload"], each["collector"]): each
            for each in results.load(tmp_path / "out").runs}
    statuses = {workload: [runs[workload, name]["status"]
                           for name in ("copying", "marksweep", "incremental")]
                for workload, _ in runs}
    assert statuses == {"crash": ["crash"] * 3, "differs": ["ok", "wrong", "ok"],
                        "clock": ["wrong"] * 3, "steady": ["ok"] * 3, "input": ["ok"] * 3}
    assert runs["input", "copying"]["checksum"] == files.digest(tmp_path / "words")


def test_thread_models_are_a_dimension(run, experiment_file, tmp_path):
    done = run(experiment_file("""
        collectors = ["copying"]
        thread_models = ["native", "user"]
        mutators = [1000]
        repetitions = 1
        workloads = [{ name = "puppet.c", args = ["mutators"] }]
        heap.sizes = ["16M"]
        """))
    found = results.load(tmp_path / "out")
    assert {(each["thread_model"], each["options"]["threads"]) for each in found.runs} == {
        ("native", "native"), ("user", "user")}
    assert "1000 mutators share" in done.stderr and "1000 mutators share" in found.warnings[0]


@pytest.mark.parametrize("stop, whole_group", [(signal.SIGINT, True), (signal.SIGINT, False),
                                               (signal.SIGKILL, False)])
def test_an_interruption_loses_nothing_and_leaves_no_child(
        run, root, experiment_file, tmp_path, stop, whole_group):
    path = experiment_file(TWO_COLLECTORS % '["hang", "gate", "processes", "tally", 4]')
    gate, processes = tmp_path / "gate", tmp_path / "processes"
    gate.touch()
    processes.touch()
    with subprocess.Popen([root / "gclab", "run", path, "-o", "out"], cwd=tmp_path, process_group=0,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as first:
        try:
            eventually(lambda: len(processes.read_text().split()) == 2)
            assert "another gclab" in run(path, status=2).stderr
        finally:
            (os.killpg if whole_group else os.kill)(first.pid, stop)
    assert first.returncode == (130 if stop == signal.SIGINT else -stop)
    eventually(lambda: not any(os.path.exists(f"/proc/{process}")
                               for process in processes.read_text().split()))
    saved = (tmp_path / "out/runs.jsonl").read_text()
    assert saved.count("\n") == 2
    gate.touch()
    run(path)
    resumed = (tmp_path / "out/runs.jsonl").read_text()
    assert resumed.startswith(saved) and resumed.count("\n") == 6
    assert {each["status"] for each in results.load(tmp_path / "out").runs} == {"ok"}


def test_a_full_disk_loses_no_finished_run(run, experiment_file, tmp_path):
    path = experiment_file(TWO_COLLECTORS % '["hold", 1]')
    run(path, "--repetitions=1")
    runs = tmp_path / "out/runs.jsonl"
    saved = runs.read_text()
    runs.write_text(saved + "\n" * (4 << 20))
    limit = runs.stat().st_size + 100
    done = run(path, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "the same command resumes" in done.stderr
    assert runs.stat().st_size == limit and len(results.load(tmp_path / "out").runs) == 2
    run(path)
    assert len({json.loads(line)["id"] for line in runs.read_text().split("\n") if line}) == 6


def test_a_changed_experiment_or_binary_is_refused(run, experiment_file, puppet, tmp_path):
    text = TWO_COLLECTORS % '["hold", 1]'
    run(experiment_file(text))
    saved = (tmp_path / "out/runs.jsonl").read_text()
    run(experiment_file("# only a comment" + text.replace("\n    ", "\n")))
    assert "heap sizes" in run(experiment_file(text.replace("16M", "17M")), status=2).stderr
    puppet.write_text(puppet.read_text().replace("held", "kept"))
    assert "workload 'puppet.c'" in run(experiment_file(text), status=2).stderr
    run(experiment_file(text), "--restart")
    assert (tmp_path / "out.1/runs.jsonl").read_text() == saved
    resolved = files.read_json(tmp_path / "out/experiment.json")
    resolved["binaries"]["puppet.c for marksweep"] = "0" * 16
    files.write_json(tmp_path / "out/experiment.json", resolved)
    assert "binary of puppet.c for marksweep" in run(experiment_file(text), status=2).stderr
    assert "other than results" in run(experiment_file(text), folder=".", status=2).stderr


def test_shards_are_whole_rounds_that_merge(run, experiment_file, tmp_path):
    path = experiment_file(TWO_COLLECTORS % '["hold", 1]')
    assert "trial: 4 runs in 2 rounds" in run(path, "--dry-run", "--shard=1/2").stdout
    assert not (tmp_path / "out").exists()
    run(path, "--shard=1/2")
    run(path, "--shard=2/2", folder="other")
    first = results.load(tmp_path / "out")
    assert [each["round"] for each in first.runs] == [0, 0, 2, 2]
    assert "only 4 of 6 runs have been made" in first.warnings
    assert len(results.load(tmp_path / "out", tmp_path / "other").runs) == 6
    assert "2 runs in 1 round, after the 4" in run(path, "--dry-run").stdout


def test_a_time_limit_stops_at_a_whole_round(run, experiment_file, tmp_path):
    run(experiment_file(TWO_COLLECTORS % '["hold", 1]' + "time_limit = 0.001"))
    assert [each["round"] for each in results.load(tmp_path / "out").runs] == [0, 0]
