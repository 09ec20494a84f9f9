"""The outcomes and codes of a change's result. A finding's code, or the boot editor's, passes through as it is."""

from typing import Optional


class Outcome:
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    REFUSED = "refused"
    ROLLED_BACK = "rolled_back"
    FAILED = "failed"
    ALL = (UNCHANGED, CHANGED, REFUSED, ROLLED_BACK, FAILED)


class Code:
    # Under an approved plan.
    ALREADY_DONE = "already_done"
    CHANGED_SINCE_PLAN = "changed_since_plan"
    NOT_APPROVED = "not_approved"
    # Unchanged.
    ALREADY_FAST = "already_fast"
    ALREADY_GUARDED = "already_guarded"
    ALREADY_SELECTED = "already_selected"
    AWAITS_REBOOT = "awaits_reboot"
    CHANGE_UNVERIFIED = "change_unverified"
    NO_CANARY = "no_canary"
    NOT_LINUX = "not_linux"
    NOT_STARTED = "not_started"
    NOTHING_TO_UNDO = "nothing_to_undo"
    ONLY_LOOKED = "only_looked"
    OPTED_OUT = "opted_out"
    # Changed.
    FELL_BACK = "fell_back"
    GUARDED = "guarded"
    PERSISTED = "persisted"
    REVERTED = "reverted"
    SWITCHED = "switched"
    # Refused.
    CLOCK_RATE_WRONG = "clock_rate_wrong"
    IN_CONTAINER = "in_container"
    NEEDS_BOOTLOADER = "needs_bootloader"
    NEEDS_NAMED_SOURCE = "needs_named_source"
    NEEDS_PERSIST = "needs_persist"
    NEEDS_RUNTIME = "needs_runtime"
    NEEDS_TSC_RELIABLE = "needs_tsc_reliable"
    NO_HEALTHY_SOURCE = "no_healthy_source"
    NO_PROOF = "no_proof"
    NOTHING_TO_COMPARE = "nothing_to_compare"
    RECORD_UNREADABLE = "record_unreadable"
    RUNS_GUESTS = "runs_guests"
    SEALED_BOOT = "sealed_boot"
    TSC_FALLBACK = "tsc_fallback"
    TSC_NEEDS_REPAIR = "tsc_needs_repair"
    TSC_OUT_OF_SYNC = "tsc_out_of_sync"
    TSC_UNGUARDED = "tsc_unguarded"
    TSC_UNPROVEN = "tsc_unproven"
    TSC_UNUSABLE = "tsc_unusable"
    UNDO_INCOMPLETE = "undo_incomplete"
    WARP_UNCONFIRMED = "warp_unconfirmed"
    # Rolled back.
    ABANDONED = "abandoned"
    BOOT_ARGS_NOT_APPLIED = "boot_args_not_applied"
    CLOCK_UNPROVEN = "clock_unproven"
    DEARER = "dearer"
    HOOK_FAILED = "hook_failed"
    LOG_UNREADABLE = "log_unreadable"
    NOT_FAST = "not_fast"
    NOT_HELD = "not_held"
    REBOOT_FAILED = "reboot_failed"
    TIME_RAN_BACKWARDS = "time_ran_backwards"
    TSC_DEMOTED = "tsc_demoted"
    # Failed.
    BAD_VARIABLES = "bad_variables"
    BUSY = "busy"
    INTERRUPTED = "interrupted"
    UNREACHABLE = "unreachable"


# The finding behind each code that says that the time is wrong.
TIME_FAULTS = {Code.TIME_RAN_BACKWARDS: "time_runs_backwards", Code.CLOCK_RATE_WRONG: Code.CLOCK_RATE_WRONG}


def code_of_fault(finding: Optional[str]) -> str:
    """Returns the code of a result that this finding ends."""
    return next((code for code, name in TIME_FAULTS.items() if name == finding), Code.TIME_RAN_BACKWARDS)
