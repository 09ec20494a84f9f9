"""Words the advice on a tsc=reliable in a host's kernel command line. The advice depends on who put it there."""

from typing import Optional

from .._rules import RELIABLE
from .observed_host import ObservedHost

_HOW_TO_REMOVE = {
    "tuned": "Remove tsc=reliable in a TuneD profile of your own, since the active one would put it back, and reboot.",
    "eks": "Remove tsc=reliable where the node's image is built, since each new node would have it again.",
}
_SETS_IT_ON_PURPOSE = {
    "tuned": "The active TuneD profile sets it on purpose.",
    "eks": "EKS's image sets it on purpose.",
}


def reliable_set_by(host: ObservedHost) -> Optional[str]:
    """Returns who wrote tsc=reliable: "us", the name of another tool, or None if nothing shows who."""
    persisted = host.seen.persisted
    if host.seen.reliable_by:
        return host.seen.reliable_by
    return "us" if persisted and RELIABLE in persisted.add else None


def how_to_remove_reliable(host: ObservedHost) -> str:
    setter = reliable_set_by(host)
    if setter == "us":
        return f"To remove tsc=reliable, run {host.front_end.fix_here(persist=True, tsc_reliable=False)}, and reboot."
    by_hand = f"Remove tsc=reliable {host.front_end.from_boot_line} and reboot, so that the kernel checks the TSC."
    return _HOW_TO_REMOVE.get(setter or "", by_hand)


def describe_skipped_repair(host: ObservedHost) -> str:
    """Returns the message that tsc=reliable skips the kernel's repair of TSCs that are out of sync at boot.

    The repair matters only with several sockets. A user who asked for the argument is not told to remove it.
    """
    skips = "tsc=reliable skips the check at boot that would bring this CPU's TSCs into sync"
    setter = reliable_set_by(host)
    who = "This collection wrote it on request." if setter == "us" else _SETS_IT_ON_PURPOSE.get(setter or "")
    if not has_several_sockets(host):
        return " ".join(filter(None, (f"{skips}.", who, "On one socket that is seldom needed, so it can stay.")))
    risk = f"{skips}, so time can jump between sockets after a reboot."
    if who is None:
        return f"{risk} {how_to_remove_reliable(host)}"
    if host.tsc.watched_by == "guard":
        return f"{risk} {who} The guard tests the CPUs after each boot, and leaves a TSC that is out of sync."
    return f"{risk} {who} Have the CPUs tested after each boot, by the guard or with {host.front_end.warp_clock}."


def has_several_sockets(host: ObservedHost) -> bool:
    return (host.seen.machine.sockets or 1) > 1
