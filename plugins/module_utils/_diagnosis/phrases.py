"""Sentences that several findings share."""

from .terms import Host

UNVERIFIED = "The role began a change here and has not verified it: its run was interrupted, or is still going."
FINISH_CHANGE = "Run timekeeping.linux.remediate, or revert, again with the same variables to verify or roll it back."


def remediate(**variables: object) -> str:
    """Prose and no command line: pasted with an inventory, these variables would reach the whole fleet."""
    settings = " and ".join(f"clocksource_{name}={value}" for name, value in variables.items())
    return f"run timekeeping.linux.remediate on this host{' with ' if settings else ''}{settings}"


def fix_platform(host: Host) -> str:
    """A guest has no firmware that its owner could update."""
    if host.hypervisor == "none":
        return "Update the firmware, or replace the machine."
    if host.hypervisor is None:
        return "On a physical machine, update the firmware; move a guest to another hypervisor host."
    return "Move the guest to another hypervisor host, or have the hypervisor's owner check that host's clock."


def on_host(host: Host, step: str) -> str:
    return f"This is a container, so act on its host. {step}" if host.seen.machine.container else step


def describe_fallback(host: Host) -> str:
    fallback = host.seen.fallback
    if fallback is None:
        return ""
    again = " The host is on tsc again." if host.on_tsc else ""
    return (
        f"The role took this host off tsc at {fallback.at}: {fallback.reason.rstrip('.')}. So clocksource_name=auto "
        f"does not choose tsc.{again}"
    )


def retest_tsc(host: Host) -> str:
    return (
        f"{fix_platform(host)} Then {remediate(name='tsc')}: it tests the TSC again, and clears the record of the "
        "fallback if the TSC passes."
    )
