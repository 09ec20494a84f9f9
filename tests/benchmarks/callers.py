"""What clock_callers_info costs the host that it watches. It runs in a guest, since it traces.

Each round times two system calls unwatched and then watched, and the module's own use of CPU and memory meanwhile.
"""

import statistics
from concurrent.futures import ThreadPoolExecutor

from tests.lab.lab import temporary_lab
from tests.lab.perf_events import watching_process
from tests.support.controller import Ansible

ROUNDS = 3
SYSCALLS = ["clock_gettime", "getppid"]
TICKS_PER_SECOND = 100


def costs_ns(guest):
    return [float(guest.ssh(f"probe flood 1 {syscall}")) for syscall in SYSCALLS]


def cpu_and_wall_seconds(guest, pid):
    ticks, uptime = guest.ssh(f"awk '{{print $14 + $15}}' /proc/{pid}/stat; cut -d ' ' -f 1 /proc/uptime").split()
    return int(ticks) / TICKS_PER_SECOND, float(uptime)


def one_round(guest, ansible):
    unwatched = costs_ns(guest)
    with ThreadPoolExecutor() as pool:
        pool.submit(ansible.module, "clock_callers_info", {"duration": 300}, host=guest.variables)
        module = watching_process(guest)
        try:
            watched = costs_ns(guest)
            cpu_before, wall_before = cpu_and_wall_seconds(guest, module)
            flood_ns = float(guest.ssh("probe flood 3 clock_gettime"))
            cpu_after, wall_after = cpu_and_wall_seconds(guest, module)
            peak_kib = int(guest.ssh(f"awk '/VmHWM/ {{print $2}}' /proc/{module}/status"))
        finally:
            guest.ssh(f"kill {module}")
    return {
        **{
            f"{name}, watched / unwatched": now / then
            for name, now, then in zip(SYSCALLS, watched, unwatched, strict=True)
        },
        "flood, million calls a second": 1000 / flood_ns,
        "module's CPU time / the flood's": (cpu_after - cpu_before) / (wall_after - wall_before),
        "module's peak memory, MiB": peak_kib / 1024,
    }


def main():
    with temporary_lab() as lab:
        for source in ("tsc", "hpet"):
            guest = lab.start(source, clocksource=source)
            rounds = [one_round(guest, Ansible(lab.directory)) for __ in range(ROUNDS)]
            guest.stop()
            print(f"On {source}, under emulation: median (least to most) of {ROUNDS} rounds")
            for name in rounds[0]:
                values = [each[name] for each in rounds]
                print(f"  {name:36} {statistics.median(values):6.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    main()
