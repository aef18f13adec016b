"""Runs the programs of mutators/ directly, for tests that need hundreds of short runs."""

import functools
import json
from types import SimpleNamespace

import pytest

from gclab import build, collectors, process

every_collector = pytest.mark.parametrize("collector", [each.name for each in collectors.builtin()])


@functools.cache
def binary(collector, program, variant="release"):
    return build.program(collectors.resolve(collector), program, variant)


@functools.cache
def traits(collector):
    return build.ask(binary(collector, "describe"))


def run(collector, program, *arguments, options="", status=0, variant="release"):
    """The result file's fields, with `out`, `err` and `peak_rss_bytes`."""
    out, err = bytearray(), bytearray()
    with process.MemoryFile() as path:
        command = [binary(collector, program, variant), *map(str, arguments), "--result", path]
        ending = process.run(command, {"GCLAB_OPTIONS": options}, 120,
                             stdout=out.extend, stderr=err.extend)
        text = path.read_text()
    assert ending.code == status, f"{ending}: {err.decode()}"
    return SimpleNamespace(**json.loads(text or "{}"), out=out.decode(), err=err.decode(),
                           peak_rss_bytes=ending.peak_rss_bytes)


def bench(collector, settings, mutators=1, **keywords):
    """`settings` is a workload's name and then PARAMETER=VALUE words."""
    workload, *assignments = settings.split()
    flags = [word for each in assignments for word in ("--set", each)]
    return run(collector, "bench", workload, "--mutators", mutators, *flags, **keywords)
