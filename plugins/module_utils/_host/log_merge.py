"""Joins what several logs say about one boot."""

from .records import KernelLog


def merge(main: KernelLog, other: KernelLog) -> KernelLog:
    """`main` wins where both have a value.

    The logs may overlap, so each kind of event comes from the one with more of it.
    """
    kinds = [event.kind for event in main.events]
    other_kinds = [event.kind for event in other.events]
    from_other = {kind for kind in other_kinds if other_kinds.count(kind) > kinds.count(kind)}
    return main._replace(
        events=[
            *(event for event in main.events if event.kind not in from_other),
            *(event for event in other.events if event.kind in from_other),
        ],
        release=main.release or other.release,
        hypervisor=main.hypervisor or other.hypervisor,
        unstable_sched_clock=main.unstable_sched_clock or other.unstable_sched_clock,
        no_pvclock=main.no_pvclock or other.no_pvclock,
        tsc_khz=main.tsc_khz or other.tsc_khz,
        current=main.current or (None if main.events and (other.current or "").startswith("tsc") else other.current),
        cmdline=main.cmdline or other.cmdline,
        cpu_model=main.cpu_model or other.cpu_model,
        used_tsc=main.used_tsc or other.used_tsc,
        watchdog_details=main.watchdog_details or other.watchdog_details,
        earlier=[*other.earlier, *main.earlier],
    )
