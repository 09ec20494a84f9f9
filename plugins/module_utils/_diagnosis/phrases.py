"""Sentences that several findings share."""

from typing import Optional

from .terms import ObservedHost

UNVERIFIED = "The role began a change here and has not verified it: its run was interrupted, or is still going."
FINISH_CHANGE = "Run timekeeping.linux.remediate, or revert, again with the same variables to verify or roll it back."
FIX_SLOW_COUNTER = {  # by whether the host is a guest
    True: "Stop and start the guest, or ask the hypervisor's owner for a native TSC.",
    False: "Use a COARSE clock where a tick is precise enough, or other hardware.",
}


def remediate(**variables: object) -> str:
    """A sentence and not a command, since a pasted command would apply these variables to the whole fleet."""
    settings = " and ".join(f"clocksource_{name}={value}" for name, value in variables.items())
    return f"run timekeeping.linux.remediate on this host{' with ' if settings else ''}{settings}"


def fix_platform(hypervisor: Optional[str]) -> str:
    """A guest has no firmware that its owner could update."""
    if hypervisor == "none":
        return "Update the firmware, or replace the machine."
    if hypervisor is None:
        return "On a physical machine, update the firmware; move a guest to another hypervisor host."
    return "Move the guest to another hypervisor host, or have the hypervisor's owner check that host's clock."


def fix_out_of_sync(host: ObservedHost) -> str:
    return f"{fix_platform(host.hypervisor)} Do not force tsc here."


def fix_unusable(host: ObservedHost, line: str) -> str:
    if "halts in idle" in line:
        fix = "Boot with processor.max_cstate=1, at a cost in power, or use a machine with an invariant TSC."
    elif "calculate TSC khz" in line:
        fix = "Find the TSC's frequency, and boot with it in tsc_early_khz=."
    else:
        fix = fix_platform(host.hypervisor)
    return f"No tsc= argument prevents that. {fix}"


def describe_slow_counter(host: ObservedHost) -> str:
    probe = host.seen.probe
    if probe is None:
        return ""
    syscall = f", where a system call costs {probe.bare_syscall_ns:,.0f} ns" if probe.bare_syscall_ns else ""
    example = ", as when a hypervisor emulates the TSC after a migration" if host.is_guest else ""
    return f"A read stays in the vDSO, yet costs {probe.read_ns:,.0f} ns{syscall}. The counter itself is slow{example}."


def on_host(host: ObservedHost, step: str) -> str:
    return f"This is a container, so act on its host. {step}" if host.seen.machine.container else step


def describe_fallback(host: ObservedHost) -> str:
    fallback = host.seen.fallback
    if fallback is None:
        return ""
    again = " The host is on tsc again." if host.on_tsc else ""
    return (
        f"This host was taken off tsc at {fallback.at}: {fallback.reason.rstrip('.')}. So clocksource_name=auto "
        f"does not choose tsc.{again}"
    )


def retest_tsc(host: ObservedHost) -> str:
    return (
        f"{fix_platform(host.hypervisor)} Then {remediate(name='tsc')}: it tests the TSC again, and clears the "
        "record of the fallback if the TSC passes."
    )
