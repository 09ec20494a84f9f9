"""A large plan: the role's real results for a few simulated hosts, repeated under many names."""

from itertools import cycle

from tests.support.recorded import NOW, report_of
from tests.support.simulator.engine import plan
from tests.support.simulator.host import SimulatedHost

SWITCH_AND_PERSIST = {"runtime": True, "persist": True}
UNGUARDED = {"tsc_reliable": True, "guard": False}  # which the plan warns of
LONG_ARGUMENT = " ".join(["hpet=" + "0123456789abcdef" * 4] * 3)  # the longest value that a diff shows
# kind: the host's traits, and the role's settings
KINDS = {
    "live": ({"current": "hpet"}, {"runtime": True}),
    "later": ({"current": "hpet", "args": LONG_ARGUMENT}, SWITCH_AND_PERSIST | UNGUARDED),
    "rebooting": ({"args": "clocksource=hpet"}, {"name": "tsc", "persist": True, "reboot": True}),
    "warped": ({"current": "hpet", "tsc_test": "fail"}, SWITCH_AND_PERSIST),
    "fast": ({}, {"runtime": True}),
}
HOOKS = {"before_change": "/srv/ansible/hooks/drain.yml", "after_change": "/srv/ansible/hooks/check.yml"}


def planned_host(directory, traits, settings):
    """A host's variables after a rollout's plan."""
    host = SimulatedHost.create(directory, **traits)
    result = plan(host, check_mode=True, **settings).result._asdict()
    return {"__clocksource_facts": {"clocksource": host.facts() | {"gathered_at": NOW}}, "clocksource_result": result}


def planned_fleet(directory, size):
    samples = {kind: planned_host(directory / kind, *how) for kind, how in KINDS.items()}
    samples["rebooting"]["clocksource_result"]["hooks"] = HOOKS
    kinds = zip(range(1, size + 1), cycle(KINDS))
    return {f"{kind}-{number:03}.eu-west-1.example.net": samples[kind] for number, kind in kinds}


def plan_of(fleet, **rollout):
    changing = [name for name, host in fleet.items() if host["clocksource_result"]["outcome"] == "changed"]
    planned = {"kind": "remediate", "check_mode": True, "state": "planned", "stopped_by": []}
    return report_of(fleet, rollout={**planned, "batches": [changing[:3], changing[3:]], **rollout})
