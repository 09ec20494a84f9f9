"""The role's plan: one pure function of the settings and the evidence so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._errors import Refusal, TimekeepingError
from ...module_utils._host.boot_args import parse_boot_args
from .evidence import Registered, error_of, facts_of, was_attempted
from .intent import Facts, Intent, Steps, awaits_reboot, intend
from .settings import Settings

Rehearsal = Mapping[str, Registered]  # each step's result in check mode
WARP_KEYS = ("verdict", "reason", "warps", "max_warp_ns", "offset_bound_ns", "handoffs", "cpus_tested", "cpus_untested")


@dataclass(frozen=True)
class Plan:
    outcome: str  # as predicted
    code: str
    reason: str
    state: str = "present"
    check_mode: bool = False
    accept_inconclusive: bool = False
    facts: dict[str, Any] | None = None
    target: str | None = None
    steps: Steps = field(default_factory=dict)
    # What the role's tasks ask.
    rehearse: bool = False
    precheck: bool = False
    acts: bool = False
    verify_switch: bool = False
    test_clock: bool = False
    edits_boot: bool = False
    reboots: bool = False
    # What a reviewer and the verification read.
    reboot_required: bool = False
    boot_edit: dict[str, list[str]] | None = None  # what the next command line must have and lack
    bootloader: str | None = None
    warp_test: dict[str, Any] | None = None
    tsc_reliable: dict[str, Any] | None = None
    diff: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def make_plan(
    settings: Settings, gathered: Registered, rehearsal: Rehearsal | None = None, precheck: Registered | None = None
) -> Plan:
    facts = facts_of(gathered)
    base = Plan(
        "unchanged",
        "not_linux",
        str(gathered.get("msg") or "Not a Linux host that a module can run on."),
        state=settings.state,
        check_mode=bool(gathered.get("check_mode")),
        accept_inconclusive=settings.accept_inconclusive,
        facts=facts,
        reboot_required=bool(facts and awaits_reboot(facts)),
        warp_test={key: precheck.get(key) for key in WARP_KEYS} if precheck and "verdict" in precheck else None,
        warnings=settings.warnings,
    )
    try:
        if facts is None:
            _require(gathered, "ansible_facts")
            return base
        return _plan(base, settings, facts, rehearsal, precheck)
    except TimekeepingError as error:
        return replace(
            base, outcome="refused" if isinstance(error, Refusal) else "failed", code=error.code, reason=str(error)
        )


def _require(result: Registered, proof_key: str) -> None:
    error = error_of(result, proof_key) if was_attempted(result) else None
    if error:
        raise error


def _plan(
    base: Plan, settings: Settings, facts: Facts, rehearsal: Rehearsal | None, precheck: Registered | None
) -> Plan:
    if precheck is not None:
        _gate(settings, precheck)
    intent = intend(settings, facts, precheck["verdict"] if precheck else None)
    plan = replace(
        base,
        code=intent.code,
        reason=intent.reason,
        target=intent.target,
        tsc_reliable=intent.tsc_reliable,
        warnings=[*base.warnings, *intent.warnings],
    )
    if not intent.steps:
        return plan
    if rehearsal is None or _is_outdated(rehearsal, intent):
        return replace(plan, steps=intent.steps, rehearse=True)
    plan = _narrow(plan, settings, facts, intent.steps, rehearsal)
    if not plan.steps and not plan.reboots:
        return _settled(plan)
    # Undo can be a move to tsc too, but a host that has run on it all along needs no proof.
    moves_to_tsc = plan.target == "tsc" and (settings.state == "present" or facts["current"] != "tsc")
    if moves_to_tsc and precheck is None:
        return replace(plan, precheck=True)
    return _approved(plan)


def _gate(settings: Settings, precheck: Registered) -> None:
    _require(precheck, "verdict")
    if precheck["verdict"] == "fail":  # a measurement outranks any variable
        raise Refusal(
            f"The TSC failed its test, so time would run backwards on it. {precheck['reason']} No variable overrides "
            "that: update the firmware, or move the guest to another hypervisor host.",
            "tsc_out_of_sync",
        )
    if precheck["verdict"] != "pass" and not settings.accept_inconclusive:
        raise Refusal(
            f"The TSC's test was inconclusive. {precheck['reason']} Its options go in clocksource_warp_test; "
            "clocksource_accept_inconclusive=true goes on without the proof.",
            "tsc_unproven",
        )


def _is_outdated(rehearsal: Rehearsal, intent: Intent) -> bool:
    """An inconclusive pre-check takes tsc=reliable out of an edit that was rehearsed with it."""
    edit = rehearsal["kernel_args"]
    adds_reliable = "tsc=reliable" in set(edit.get("after") or []) - set(edit.get("before") or [])
    return bool(adds_reliable and intent.tsc_reliable and not intent.tsc_reliable["written"])


def _narrow(plan: Plan, settings: Settings, facts: Facts, wanted: Steps, rehearsal: Rehearsal) -> Plan:
    """Keep the steps that would change something."""
    tried = {name: rehearsal[name] for name in wanted if name != "record"}
    for result in tried.values():
        _require(result, "after")
    steps = {name: wanted[name] for name, result in tried.items() if result["would_change"]}
    if "record" in wanted and steps.keys() - {"switch"}:
        steps["record"] = wanted["record"]

    edit = tried.get("kernel_args", {})
    undoing = settings.state == "absent"
    target = tried["switch"]["after"] if undoing else plan.target
    reboot_required = _needs_reboot(settings, facts, target, steps, tried)
    return replace(
        plan,
        target=target,
        steps=steps,
        # An earlier run's edit still waits, though this run persists nothing and so never reboots for it.
        reboot_required=reboot_required or (plan.reboot_required and "record" not in wanted and not undoing),
        reboots=reboot_required and settings.reboot,
        boot_edit=_boot_edit(wanted.get("kernel_args"), edit, facts),
        bootloader=edit.get("bootloader"),
        diff=[
            {"path": file["after_header"], "before": file["before"], "after": file["after"]}
            for name in ("kernel_args", "service")
            for file in tried.get(name, {}).get("diff") or []
        ],
        warnings=[*plan.warnings, *filter(None, [tried.get("switch", {}).get("note")])],
    )


def _needs_reboot(settings: Settings, facts: Facts, target: str | None, steps: Steps, tried: Rehearsal) -> bool:
    line_differs = bool(tried.get("kernel_args", {}).get("reboot_required"))
    if settings.state == "absent":  # somebody else's pending edit is no reason to reboot a host
        return line_differs and ("kernel_args" in steps or bool(tried["switch"].get("undone_this_boot")))
    return line_differs or ("service" in tried and facts["current"] != target and "switch" not in steps)


def _boot_edit(step: Mapping[str, Any] | None, rehearsed: Registered, facts: Facts) -> dict[str, list[str]] | None:
    if step is None or rehearsed["after"] is None:
        return None
    if "revert" not in step:
        return {"add": step["add"], "remove": step["remove"]}
    restored = parse_boot_args(rehearsed["after"]).words
    return {"add": restored, "remove": [word for word in facts["boot_args"] or [] if word not in restored]}


def _settled(plan: Plan) -> Plan:
    if plan.reboot_required:
        reason = "The boot files are as asked, and take effect at the next reboot."
        return replace(plan, code="awaits_reboot", reason=reason)
    if plan.state == "absent":
        return replace(plan, code="nothing_to_undo", reason="The role has no change on record here.", target=None)
    return plan


def _approved(plan: Plan) -> Plan:
    undoing = plan.state == "absent"
    code = "reverted" if undoing else "persisted" if plan.boot_edit or "service" in plan.steps else "switched"
    unproven = plan.warp_test is not None and plan.warp_test["verdict"] != "pass"
    return replace(
        plan,
        outcome="changed",
        code=code,
        reason=" ".join(actions_of(plan)),
        acts=True,
        verify_switch="switch" in plan.steps and not plan.check_mode,
        test_clock=not undoing,
        edits_boot=bool(plan.steps.keys() - {"switch"}),
        warnings=plan.warnings + ["The TSC's test was inconclusive, and that was accepted."] * unproven,
    )


def actions_of(plan: Plan) -> list[str]:
    steps, current = plan.steps, (plan.facts or {}).get("current")
    edit, service = steps.get("kernel_args"), steps.get("service")
    actions = []
    if "switch" in steps:
        actions.append(f"Switch from {current} to {plan.target}." if current != plan.target else f"Stay on {current}.")
    if edit and "revert" in edit:
        actions.append("Take back the role's boot arguments.")
    for verb in ("add", "remove"):
        if edit and edit.get(verb):
            actions.append(f"{verb.title()} at boot: {' '.join(edit[verb])}.")
    if service:
        actions.append(
            f"Install a service that selects {plan.target} at boot."
            if "name" in service
            else "Remove the boot service."
        )
    if plan.reboots:
        actions.append("Reboot, and verify.")
    return actions
