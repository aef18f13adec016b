"""Running a program that may hang.

A deadline on the wall clock would take a busy machine for a hang. So a program hangs only by what
it does itself: it uses too much processor time, or all its threads sleep and nothing wakes them. A
thread that waits for a processor is not asleep.
"""

import os
import select
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

TICK_S = 0.05
OUTPUT_LIMIT = 1 << 16


@dataclass(frozen=True)
class Patience:
    cpu_s: float
    asleep_s: float  # with no progress; ten times as long if it keeps waking for a moment


@dataclass(frozen=True)
class Ending:
    code: int  # the exit status, or minus the signal
    hang: str | None
    stdout: str
    stderr: str


class Cancelled(Exception):
    """The run was ended because its answer is no longer wanted."""


def run(argv: Sequence[str | Path], env: Mapping[str, str], patience: Patience,
        cancel: threading.Event | None = None) -> Ending:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        with subprocess.Popen(argv, env={**os.environ, **env}, stdin=subprocess.DEVNULL,
                              stdout=out, stderr=err) as child:
            try:
                hang = _watch(child.pid, patience, cancel)
            finally:
                child.kill()
        stdout, stderr = (os.pread(stream.fileno(), OUTPUT_LIMIT, 0).decode(errors="replace")
                          for stream in (out, err))
    return Ending(child.returncode, hang, stdout, stderr)


def _watch(pid: int, patience: Patience, cancel: threading.Event | None) -> str | None:
    """Returns when the process ends, or with the reason to call it hung."""
    asleep = asleep_in_all = cpu_at_progress = 0.0
    with open(os.pidfd_open(pid), "rb", buffering=0) as ended:
        while not select.select([ended], [], [], TICK_S)[0]:
            if cancel and cancel.is_set():
                raise Cancelled
            cpu = _cpu_seconds(pid)
            if cpu > patience.cpu_s:
                return f"it was still running after {patience.cpu_s:g} s of processor time"
            if cpu > cpu_at_progress + patience.asleep_s / 10:
                asleep, cpu_at_progress = 0.0, cpu
            if _all_asleep(pid):
                asleep += TICK_S
                asleep_in_all += TICK_S
            if asleep > patience.asleep_s or asleep_in_all > 10 * patience.asleep_s:
                return "every thread is asleep: a deadlock, or a wake-up that was lost"
    return None


def _status_fields(path: Path) -> list[bytes]:
    """Those after the program's name, which may itself contain spaces."""
    return path.read_bytes().rpartition(b")")[2].split()


def _cpu_seconds(pid: int) -> float:
    fields = _status_fields(Path(f"/proc/{pid}/stat"))
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _all_asleep(pid: int) -> bool:
    try:
        return all(_status_fields(task / "stat")[:1] == [b"S"]
                   for task in Path(f"/proc/{pid}/task").iterdir())
    except (FileNotFoundError, ProcessLookupError):
        return False  # a thread has just ended
