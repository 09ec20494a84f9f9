"""Which source a host should get, and by which steps. Pure: settings and facts in, steps or a refusal out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._diagnosis.terms import SLOW_SOURCES, usable
from ...module_utils._diagnosis.unavailable import logged, refuse_unavailable, why_tsc_is_missing
from ...module_utils._errors import Refusal
from ...module_utils._host.boot_args import KEYS, has_switch, parse_boot_args
from .settings import Settings

Facts = Mapping[str, Any]
Steps = dict[str, dict[str, Any]]  # each module's options, by the step's name

# Every step that takes back all that the role ever did. The keys spare the user's own kernel_args edits.
FULL_UNDO: Steps = {
    "switch": {"revert": True},
    "kernel_args": {"revert": True, "only": list(KEYS)},
    "service": {"state": "absent"},
}


@dataclass(frozen=True)
class Intent:
    code: str
    reason: str
    target: str | None = None
    steps: Steps = field(default_factory=dict)
    tsc_reliable: dict[str, Any] | None = None
    warnings: list[str] = field(default_factory=list)


def intend(settings: Settings, facts: Facts, warp_verdict: str | None = None) -> Intent:
    """Until the pre-check has run, the steps are those that a pass would allow."""
    advice = facts["advice"]
    if settings.opt_out:
        return Intent("opted_out", "The host's variables opt it out.")
    if settings.state == "absent":
        return Intent("undo", "The role's changes are taken back.", steps=dict(FULL_UNDO))
    if not settings.wants_change:
        return Intent("only_looked", f"The role only looked. Reads are {facts['verdict']}. {advice['summary']}")
    if settings.name == "auto" and facts["verdict"] != "slow" and not _auto_target(settings, facts):
        return Intent(advice["code"] or "already_fast", advice["summary"])
    if facts["platform"]["container"]:
        raise Refusal("This is a container, and the clocksource is its host's. Run this on the host.", "in_container")
    target = _auto_target(settings, facts) if settings.name == "auto" else settings.name
    if target is None:
        raise _refuse_auto(settings, facts)
    return _move_to(target, settings, facts, warp_verdict)


def awaits_reboot(facts: Facts) -> bool:
    """Whether the role has persisted something during this boot that only the next will show."""
    persisted, running = facts["persisted"], facts["boot_args"] or []
    if not persisted or not persisted["this_boot"]:
        return False
    if persisted["method"] == "service":
        return bool(facts["current"] != persisted["target"])
    return bool(unmet_arguments(persisted, running))


def unmet_arguments(edit: Mapping[str, Any], running: list[str]) -> list[str]:
    args = parse_boot_args(running)
    lacking = [f"lacks {word}" for word in edit["add"] if word not in running]
    return lacking + [f"still has {word}" for word in edit["remove"] if word in running or has_switch(args, word)]


def _auto_target(settings: Settings, facts: Facts) -> str | None:
    advice, persisted = facts["advice"], facts["persisted"]
    if advice["action"] == "switch" or (advice["action"] == "persist" and settings.persist):
        return str(advice["target"])
    if settings.trust_demoted_tsc and facts["verdict"] == "slow" and advice["code"] == "tsc_demoted":
        return "tsc"
    # A switch may have made the host fast while its edit still waits for a reboot, or was cut short.
    if settings.persist and facts["verdict"] == "fast" and awaits_reboot(facts):
        return str(persisted["target"]) if persisted["target"] == facts["current"] else None
    return None


def _refuse_auto(settings: Settings, facts: Facts) -> Refusal:
    advice, message = facts["advice"], facts["findings"][0]["message"]
    if advice["code"] in ("tsc_demoted", "tsc_out_of_sync"):
        why = why_tsc_is_missing(facts)
        return Refusal(f"Reads on {facts['current']} are slow, and the kernel does not offer tsc. {why}", why.code)
    if advice["action"] != "boot_args":
        return Refusal(message, advice["code"])
    if advice["code"] != "forced_by_boot_arg" and not settings.persist:
        return Refusal(
            f"Only a boot change can fix this host, and clocksource_persist is off. {message}", "needs_persist"
        )
    return Refusal(f"Only a named source overrides a boot argument. {message}", "needs_named_source")


def _move_to(target: str, settings: Settings, facts: Facts, warp_verdict: str | None) -> Intent:
    offered = target == facts["current"] or target in usable(facts["available"] or [])
    obstacles = _obstacles(target, facts)
    demoted = target == "tsc" and facts["tsc"]["state"] == "demoted"
    _require_reachable(target, settings, facts, offered, obstacles, demoted)

    steps: Steps = {}
    reliable = None
    if settings.runtime and offered and not demoted and target != facts["current"]:
        steps["switch"] = {"name": target}
    if settings.persist:
        _require_persistable(target, settings, facts)
        edit: dict[str, list[str]] = {"add": [], "remove": []}
        if settings.persist_method == "service":
            steps["service"] = {"name": target, "state": "present"}
        else:
            edit, reliable = _boot_arguments(target, settings, facts, obstacles, warp_verdict)
            steps["kernel_args"] = edit
        steps["record"] = {"target": target, "method": settings.persist_method, **edit}
    warnings = list(_warnings(target, settings, facts))
    return Intent("already_selected", f"The host is already set to {target}.", target, steps, reliable, warnings)


def _obstacles(target: str, facts: Facts) -> list[str]:
    """This boot's arguments that keep the target away, or slow."""
    args = parse_boot_args(facts["boot_args"] or [])
    switches = {"tsc": ["notsc"], "kvm-clock": ["no-kvmclock", "no-kvmclock-vsyscall"]}.get(target, [])
    words = [switch for switch in switches if has_switch(args, switch)]
    if target == "tsc" and "unstable" in args.tsc_options:
        words.append("tsc=unstable")
    if args.vdso_off and target not in SLOW_SOURCES and facts["tsc"]["state"] != "not_applicable":
        words.append("vdso=0")
    return words


def _require_reachable(
    target: str, settings: Settings, facts: Facts, offered: bool, obstacles: list[str], demoted: bool
) -> None:
    if target == "tsc" and logged(facts, "out_of_sync"):
        raise why_tsc_is_missing(facts)
    withheld = any(word != "vdso=0" for word in obstacles)
    if (demoted and not settings.trust_demoted_tsc) or not (offered or withheld or demoted):
        raise refuse_unavailable(target, facts)
    if not (obstacles or demoted):
        return
    cause = f"it booted with {' '.join(obstacles)}" if obstacles else "the kernel gave up its TSC"
    if not settings.persist:
        raise Refusal(
            f"Only a boot change can fix this host, since {cause}. Set clocksource_persist=true.", "needs_persist"
        )
    if settings.persist_method == "service":
        raise Refusal(
            f"A service cannot fix this host, since {cause}. Set clocksource_persist_method=bootloader.",
            "needs_bootloader",
        )


def _require_persistable(target: str, settings: Settings, facts: Facts) -> None:
    for finding in facts["findings"]:
        if finding["code"] == "record_unreadable":
            raise Refusal(finding["message"], "record_unreadable")
    named = parse_boot_args(facts["boot_args"] or []).source
    if settings.name == "auto" and named == facts["at_boot"] and named not in (None, target):
        raise Refusal(
            f"A boot argument selects {named}, and somebody chose that. To replace it, set clocksource_name={target}.",
            "needs_named_source",
        )


def _boot_arguments(
    target: str, settings: Settings, facts: Facts, obstacles: list[str], warp_verdict: str | None
) -> tuple[dict[str, list[str]], dict[str, Any] | None]:
    earlier = facts["persisted"]
    if not earlier or (earlier["target"], earlier["method"]) != (target, "bootloader"):
        earlier = None
    remove = [*obstacles, *(["clock"] if has_switch(parse_boot_args(facts["boot_args"] or []), "clock") else [])]
    # What the first run decided still stands after its reboot, so that a later run changes nothing.
    remove = list(dict.fromkeys([*(earlier["remove"] if earlier else []), *remove]))
    removal_is_the_fix = bool(obstacles) or bool(earlier and not earlier["add"] and not settings.tsc_reliable)
    add = [] if removal_is_the_fix and _boots_on(target, facts) else [f"clocksource={target}"]
    if target != "tsc":
        return {"add": add, "remove": remove}, None
    if not add or {"notsc", "tsc=unstable"} & set(obstacles):
        written, why = False, "Removing the argument is the fix, so the kernel's own checks stay on."
    else:
        written, why = _wants_reliable(settings, facts, earlier, warp_verdict)
    if not written and "tsc=reliable" in (facts["boot_args"] or []):
        why += " A tsc=reliable that is there already stays."
    return {"add": add + ["tsc=reliable"] * written, "remove": remove}, {"written": written, "reason": why}


def _boots_on(target: str, facts: Facts) -> bool:
    """Whether the kernel would choose the target by itself once nothing withholds it."""
    available = facts["available"] or []
    if parse_boot_args(facts["boot_args"] or []).source not in (None, target):
        return False
    if target == "tsc" and facts["tsc"]["state"] == "demoted":
        return False
    return facts["at_boot"] == target if target in available else all(name in SLOW_SOURCES for name in available)


def _wants_reliable(
    settings: Settings, facts: Facts, earlier: Mapping[str, Any] | None, warp_verdict: str | None
) -> tuple[bool, str]:
    tsc = facts["tsc"]
    if tsc["state"] == "demoted":
        return True, "The kernel gave up this TSC, and would again without it."
    if settings.tsc_reliable is not None:
        return settings.tsc_reliable, f"clocksource_tsc_reliable is {str(settings.tsc_reliable).lower()}."
    if warp_verdict not in (None, "pass"):
        return False, "The pre-check did not pass, so the watchdog stays on."
    if earlier:
        return "tsc=reliable" in earlier["add"], "So it was decided when tsc was first persisted."
    # After a switch by hand nothing shows how kvm-clock fared, so it counts as slow.
    on_fast_kvm_clock = facts["current"] == "kvm-clock" and facts["verdict"] == "fast"
    if "kvm-clock" in (facts["current"], facts["at_boot"]) and not on_fast_kvm_clock:
        return False, "A slow kvm-clock means that the hypervisor distrusts the TSC, so the watchdog stays on."
    if tsc["xen_hvm"]:
        return True, "The pre-check passed, and Xen keeps an HVM guest's TSC right."
    if tsc["invariant"] and facts["platform"]["hypervisor"] != "xen":
        return True, "The pre-check passed, and the TSC is invariant."
    return False, "Nothing promises an invariant TSC here, so the watchdog stays on."


def _warnings(target: str, settings: Settings, facts: Facts) -> Iterator[str]:
    for tool in facts["managed_by"]:
        yield f"{tool} also sets the clocksource here, and may undo this. Make its configuration agree."
    if target in SLOW_SOURCES:
        yield f"{target} is a slow source."
    if target == "tsc" and not facts["tsc"]["trusted"]:
        yield "Nothing vouches for this TSC across a migration, a suspend or a deep sleep state."
    if target == "tsc" and facts["tsc"]["state"] == "demoted":
        yield "The kernel gave up this TSC. tsc=reliable hides a real fault as well as a false alarm."
        if not facts["kernel_log"]["complete"]:
            yield "The kernel's log is incomplete, so it may have measured the CPUs out of sync."
    named = parse_boot_args(facts["boot_args"] or []).source
    if named not in (None, target):
        yield f"This overrides a boot argument that asks for {named}."
    if not settings.persist and facts["at_boot"] != target and facts["boot_service"] != target:
        yield f"The next boot returns to {facts['at_boot']}, unless {target} is persisted."
