"""Run each conformance case once, at its least size: each_case.py FOLDER [EMULATOR...]"""
import itertools
import json
import os
import subprocess
import sys
from collections import Counter

STATUSES = {0: "passed", 4: "skipped"}


def main(folder: str, *emulator: str) -> int:
    check = [*emulator, f"{folder}/check"]
    collector = json.loads(subprocess.check_output([*emulator, f"{folder}/describe"]))
    stages = json.loads(subprocess.check_output([*check, "--list"]))
    cases = [case["name"] for stage in stages for case in stage["cases"]]
    room = "" if collector["precise"] else ",initial-heap=1M,heap=1G"
    environment = {**os.environ, "GCLAB_EMULATED": "1"} if emulator else os.environ
    counts: Counter[str] = Counter()
    for case, threads in zip(cases, itertools.cycle(collector["thread_models"])):
        options = f"threads={threads}{room}"
        command = [*check, case, "--seed", "1", "--effort", "1", "--threads", "4"]
        print(f"GCLAB_OPTIONS={options}", *command, flush=True)
        status = subprocess.run(command, env={**environment, "GCLAB_OPTIONS": options},
                                timeout=120).returncode
        counts[STATUSES.get(status, "failed")] += 1
        print(f"    exit status {status}")
    print(", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped")))
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
