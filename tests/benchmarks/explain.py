"""The time and the memory that `timekeeping explain` takes on logs of 100 MB.

Usage: scripts/env python -m tests.benchmarks.explain
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.measuring import memory_meter
from tests.support.tool import write_tool

SIZE = 100_000_000
MOST_MB = 30
FIRST_LINE = "[ 0.000000] Linux version 6.1.0 (builder@build.example) (gcc) #1 SMP\n"
LAST_LINE = "\n[ 9.000000] tsc: Marking TSC unstable due to clocksource watchdog\n"
NOISE = "[ 5.000000] br0: port 3(veth41c0) entered disabled state\n"
# The line that fills the log, and the file's encoding.
LOGS = {
    "UTF-8": (NOISE, "utf-8"),
    "UTF-16 with CRLF": (NOISE.replace("\n", "\r\n"), "utf-16"),
    "with emoji": (NOISE.replace("br0", "\U0001f600"), "utf-8"),
    "one line in 20 about clocks": (NOISE * 19 + "[ 5.000000] clocksource: skipping watchdog check\n", "utf-8"),
    "no line ends": (NOISE.strip(), "utf-8"),
}


def write_log(path, filler, encoding):
    with open(path, "w", encoding=encoding, newline="") as file:
        file.write(FIRST_LINE)
        while file.tell() < SIZE:
            file.write(filler * 1000)
        file.write(LAST_LINE)


def main():
    peaks_mb = []
    with tempfile.TemporaryDirectory() as directory:
        tool, log = write_tool(Path(directory)), Path(directory) / "log"
        # Through a small process, since a child's peak includes the memory of the one that started it.
        metered, peaks_kb = memory_meter(Path(directory) / "meter")
        for name, (filler, encoding) in LOGS.items():
            write_log(log, filler, encoding)
            started = time.perf_counter()
            done = subprocess.run(
                [metered, "-I", "-S", tool, "explain", log, "--json"], capture_output=True, check=False
            )
            seconds = time.perf_counter() - started
            if json.loads(done.stdout)["advice"]["code"] != "tsc_demoted":
                sys.exit(f"{name}: the demotion at the end of the log was missed")
            peaks_mb.append(peaks_kb()[-1] / 1000)
            print(f"{name}: {seconds:.1f} s, {peaks_mb[-1]:.1f} MB (at most {MOST_MB})")
    sys.exit(max(peaks_mb) > MOST_MB)


if __name__ == "__main__":
    main()
