"""`gclab check`: what it says of a faulty collector, and how it tells a hang from slowness."""

import json
import runpy
import shlex
import shutil

import pytest

from gclab.check import shrink, watchdog


@pytest.fixture(scope="module")
def mutants(root):
    return runpy.run_path(str(root / "tests/mutants/run.py"), run_name="mutants")


@pytest.fixture(scope="module")
def faulty(root, mutants, tmp_path_factory):
    """A student's folder: the copying collector, leaving slots that name a copied object."""
    folder = shutil.copytree(root / "collectors/copying", tmp_path_factory.mktemp("c") / "my gc")
    mutant, = (each for each in mutants["load"]() if each.name == "copying/slot-not-forwarded")
    source = folder / "copying.c"
    source.write_text(mutant.applied_to(source.read_text()))
    return folder


@pytest.fixture(scope="module")
def verdict(gclab, faulty):
    done = gclab("check", faulty, "--quick", "--json", "-o", faulty.parent / "out", status=1)
    return json.loads(done.stdout)


def failed_case(verdict, name):
    return next(case for case in verdict["stages"][1]["cases"] if case["name"] == name)


def test_every_mutant_still_applies(mutants):
    everything = mutants["load"]()
    assert len(everything) >= 20
    assert mutants["stale"](everything) == []


def test_the_score_stops_at_the_first_failing_stage(verdict):
    statuses = [stage["status"] for stage in verdict["stages"]]
    assert statuses[:2] == ["passed", "failed"] and set(statuses[2:]) == {"not run"}
    assert verdict["stages_passed"] == 1
    assert 100 / len(statuses) < verdict["score"] < 200 / len(statuses)


def test_a_failure_shrinks_to_a_scenario_that_a_sound_collector_passes(gclab, faulty, verdict):
    case = failed_case(verdict, "random-graphs")
    with open(case["scenario"]) as scenario:
        assert len(scenario.readlines()) <= 8
    assert "still has its old address" in case["message"]
    assert case["message"] in gclab("check", faulty, case["scenario"], status=1).stdout
    gclab("check", "copying", case["scenario"])


def test_the_printed_command_repeats_the_failure(gclab, verdict):
    case = failed_case(verdict, "cycles-and-sharing")
    again = gclab(*shlex.split(case["reproduce"])[1:], status=1)
    assert "0 passed, 1 failed, in 1 run\n" in again.stdout


def test_a_collector_lists_other_options_to_check(gclab, faulty):
    listing = faulty / "check-options"
    try:
        listing.write_bytes(b"\xef\xbb\xbf# too small for the case\r\nheap = 64K, workers=1")
        done = gclab("check", faulty, "--quick", "--case", "shapes", status=1)
        assert "--gc heap=64K,workers=1" in done.stdout
        listing.write_text("\nwrokers=2\n")
        done = gclab("check", faulty, "--quick", status=2)
        assert "check-options:2" in done.stderr and "workers" in done.stderr
    finally:
        listing.unlink()


@pytest.mark.parametrize("arguments, cause", [
    (["--case", "frams"], "'frames'"),
    (["--threads", "green"], "native"),
    (["--gc", "stres=1"], "'stress'"),
    (["missing.scenario"], "missing.scenario"),
])
def test_bad_input(gclab, arguments, cause):
    assert cause in gclab("check", "copying", *arguments, status=2).stderr


def test_a_soak_goes_round_with_new_seeds(gclab):
    done = gclab("check", "copying", "--soak", "0.1", "--case", "random-threads", "--effort", "1",
                 "--mutators", "3", "--json")
    assert json.loads(done.stdout)["stages"][0]["cases"][0]["runs"] >= 8


def test_minimise_keeps_only_what_the_failure_needs():
    lines = [str(number) for number in range(300)]
    needed = ["7", "150", "151", "299"]
    assert shrink.minimise(lines, lambda kept: set(needed) <= set(kept)) == needed


def test_a_deadlock_and_a_livelock_are_hangs():
    patience = watchdog.Patience(cpu_s=0.3, asleep_s=0.3)
    assert "asleep" in watchdog.run(["sleep", "600"], {}, patience).hang
    assert "processor time" in watchdog.run(["sh", "-c", "while :; do :; done"], {}, patience).hang


def test_a_process_that_gets_no_processor_has_not_hung():
    """Being stopped stands in for an overloaded machine: no progress, yet not asleep."""
    script = "until grep -q stopped /proc/$$/status; do :; done; sleep 1; kill -CONT $$"
    ending = watchdog.run(["sh", "-c", f"({script}) & kill -STOP $$"], {},
                          watchdog.Patience(cpu_s=20, asleep_s=0.3))
    assert (ending.code, ending.hang) == (0, None)
