"""The registry of every result code, error code and finding, each with its meaning and its next step.

`scripts/write_reference.py` writes docs/reference/codes.md from it, so its texts are Markdown. Errors and findings take
only a `CodeName`, and so mypy rejects a code that is not registered here.
"""

from typing import List, NamedTuple, NewType

CodeName = NewType("CodeName", str)


class Explanation(NamedTuple):
    code: CodeName
    meaning: str
    next_step: str
    severity: str  # only of a finding
    title: str  # only where a report groups hosts under this code


class Section:
    """One table of the reference."""

    def __init__(self, heading: str, introduction: str) -> None:
        self.heading = heading
        self.introduction = introduction
        self.rows: List[Explanation] = []
        SECTIONS.append(self)

    def add(self, code: str, meaning: str, next_step: str, severity: str = "", title: str = "") -> CodeName:
        self.rows.append(Explanation(CodeName(code), meaning, next_step, severity, title))
        return CodeName(code)


SECTIONS: List[Section] = []

_CHANGED = Section("The role changed the host", "The outcome is `changed`.")
_UNCHANGED = Section("The role had nothing to do", "The outcome is `unchanged`.")
_REFUSED = Section("The role refused", "The outcome is `refused`, and nothing was changed.")
_UNVERIFIED = Section(
    "A change did not pass its verification",
    "The outcome is `rolled_back`. It is `failed` if nothing had been changed yet, or if the rollback failed too; "
    "`pending` is then true while the host needs [another run](../runbook.md#a-run-ended-as-failed-or-interrupted). "
    "`tsc_demoted`, `clock_rate_wrong`, `clock_unproven`, `no_healthy_source`, `log_unreadable` and a module's own "
    "code can end a change in the same way.",
)
_NO_RESULT = Section("A host gave no result", "These are also the rows of a report that have no verdict.")
_BOOT_REFUSED = Section(
    "Boot arguments",
    "`kernel_args` returns these with `refused: true`, and the role passes them on. Check mode gives the same, except "
    "for what only the result of ostree's tool shows. `clocksource_persist_method=service` avoids them all, since it "
    "edits no boot file.",
)
_BOOT_FAILED = Section(
    "A boot edit that failed",
    "These have `refused: false`, as does any code if another program's writes kept the files from being put back.",
)
_ANYWHERE = Section(
    "Any module, the tool and the guard", "These end a task, a command of the tool or a round of the guard."
)
_WRONG_TIME = Section("Findings of a wrong time", "[The rules](findings.md#correctness) say when a host gets each.")
_READS = Section(
    "Findings that give the advice for reads",
    "The [table of advice](findings.md#advice) chooses one of these, or one of the next section.",
)
_ADDED = Section("Findings beside any advice", "A host can have any number of these.")
_BY_SOURCE = "critical on a slow clocksource, else warning"


class Code:
    """The `code` of a result, of a failed task or of a host that gave no result."""

    SWITCHED = _CHANGED.add(
        "switched",
        "the host runs the new clocksource, and was verified",
        "to keep it after a reboot, run with `clocksource_persist=true`",
    )
    PERSISTED = _CHANGED.add(
        "persisted",
        "the next boot gets the clocksource too",
        "none. `reboot_required` says whether a reboot is still due",
    )
    GUARDED = _CHANGED.add(
        "guarded", "only the [guard](../guard.md) was installed or updated", "load the [alerts](../guard.md#alerts)"
    )
    FELL_BACK = _CHANGED.add(
        "fell_back",
        "the TSC was proved wrong, and the role moved the host off it, or set up what keeps it off",
        "follow the [runbook](../runbook.md#the-time-is-wrong)",
    )
    REVERTED = _CHANGED.add(
        "reverted",
        "the role's changes were undone, or only an interrupted change was rolled back or a fallback cleared",
        "none. `reboot_required` says whether a reboot is still due",
    )

    ALREADY_FAST = _UNCHANGED.add("already_fast", "reads are fast", "none")
    ALREADY_SELECTED = _UNCHANGED.add("already_selected", "the host has the clocksource that you named", "none")
    ALREADY_GUARDED = _UNCHANGED.add("already_guarded", "the guard is installed as asked", "none")
    ALREADY_DONE = _UNCHANGED.add("already_done", "the host is as the approved plan would leave it", "none")
    NOTHING_TO_UNDO = _UNCHANGED.add("nothing_to_undo", "the role has no change on record", "none")
    ONLY_LOOKED = _UNCHANGED.add(
        "only_looked",
        "no variable asks for a change",
        "set `clocksource_runtime`, `clocksource_persist` or `clocksource_guard`",
    )
    OPTED_OUT = _UNCHANGED.add(
        "opted_out",
        "the host has `clocksource_opt_out`, or a misspelling of it",
        "to include the host, remove that variable",
    )
    AWAITS_REBOOT = _UNCHANGED.add(
        "awaits_reboot",
        "the boot files are as asked, and the host has not booted them",
        "reboot, or run with `clocksource_reboot=true`",
    )
    TSC_FALLBACK = _UNCHANGED.add(
        "tsc_fallback",
        "the time was proved wrong on tsc, so the host stays off it. `clocksource_switch` and a comparison refuse "
        "such a clocksource with this code",
        "repair the host, then run once with `clocksource_clear_fallback=true`",
    )
    CHANGE_UNVERIFIED = _UNCHANGED.add(
        "change_unverified",
        "an interrupted run left a change, and this run may change nothing",
        "run that playbook again with the same variables",
    )
    NOT_STARTED = _UNCHANGED.add(
        "not_started", "the rollout stopped before this host's turn", "fix what stopped it, and run again"
    )
    NO_CANARY = _UNCHANGED.add("no_canary", "the canary for this kind of host was refused", "run again")

    NEEDS_PERSIST = _REFUSED.add(
        "needs_persist", "only a change of the boot arguments can fix the host", "set `clocksource_persist=true`"
    )
    NEEDS_RUNTIME = _REFUSED.add(
        "needs_runtime", "the time is wrong on tsc, and this run may not switch", "set `clocksource_runtime=true`"
    )
    NEEDS_NAMED_SOURCE = _REFUSED.add(
        "needs_named_source",
        "somebody's boot argument, or a clocksource that was named or persisted, is in the way, and `auto` changes "
        "neither",
        "find out why it is there, then set `clocksource_name`",
    )
    NEEDS_BOOTLOADER = _REFUSED.add(
        "needs_bootloader", "the boot service cannot remove the cause", "set `clocksource_persist_method=bootloader`"
    )
    NEEDS_TSC_RELIABLE = _REFUSED.add(
        "needs_tsc_reliable",
        "only `tsc=reliable` would keep this TSC, and `auto` may not write it",
        "read [the risk](../fix.md#tscreliable), then set `clocksource_tsc_reliable=true`",
    )
    TSC_NEEDS_REPAIR = _REFUSED.add(
        "tsc_needs_repair",
        "the kernel repairs this TSC at boot, and `tsc=reliable` would skip that",
        "set `clocksource_tsc_reliable=false`, and remove any other `tsc=reliable`",
    )
    UNAVAILABLE = _REFUSED.add(
        "unavailable", "the kernel offers no clocksource of that name", "choose one that the message lists"
    )
    TSC_MISSING = _REFUSED.add(
        "tsc_missing", "the CPU, the hypervisor or the kernel provides no TSC clocksource", "use another clocksource"
    )
    TSC_DISABLED = _REFUSED.add(
        "tsc_disabled",
        "the host booted with `notsc` or `tsc=unstable`",
        "find out why, then set `clocksource_name=tsc` and `clocksource_persist=true`",
    )
    TSC_DEMOTED = _REFUSED.add(
        "tsc_demoted",
        "the kernel marked the TSC unstable",
        "reboot once. If it happens again, see [the real fix](findings.md#the-real-fix)",
    )
    TSC_UNUSABLE = _REFUSED.add(
        "tsc_unusable",
        "the kernel marked the TSC unstable for a cause that no `tsc=` argument prevents",
        "apply the fix in the message, or use other hardware",
    )
    TSC_OUT_OF_SYNC = _REFUSED.add(
        "tsc_out_of_sync",
        "the warp test or the kernel found the CPUs' TSCs out of sync",
        "update the firmware, or move the guest. Nothing overrides this",
    )
    CLOCK_RATE_WRONG = _REFUSED.add(
        "clock_rate_wrong",
        "time would run more than 500 ppm fast or slow on that clocksource",
        "correct any `tsc_early_khz=`, or update the firmware or the hypervisor",
    )
    TSC_UNPROVEN = _REFUSED.add(
        "tsc_unproven",
        "the warp test of the TSC was inconclusive",
        "run again when the host is less busy, or set `clocksource_warp_test: {duration: 30}`. With isolated CPUs, "
        "add `include_isolated: true`",
    )
    CLOCK_UNPROVEN = _REFUSED.add(
        "clock_unproven", "the warp test that verifies a switch was inconclusive", "as for `tsc_unproven`"
    )
    WARP_UNCONFIRMED = _REFUSED.add(
        "warp_unconfirmed",
        "time ran backwards once, and a second test did not confirm it",
        "run again with a longer `duration` in `clocksource_warp_test`",
    )
    NO_HEALTHY_SOURCE = _REFUSED.add(
        "no_healthy_source",
        "the time is wrong on tsc, and so it is on every other clocksource. The fault is recorded, and with "
        "`clocksource_persist` our own boot arguments go",
        "take the host out of service",
    )
    NO_PROOF = _REFUSED.add(
        "no_proof",
        "nothing could show where reads go, so a switch could not be verified",
        "name a 64-bit Python with ctypes in `ansible_python_interpreter`",
    )
    LOG_UNREADABLE = _REFUSED.add(
        "log_unreadable",
        "the kernel's log cannot be read, so the soak would miss a fault",
        "let root read `/dev/kmsg` or the journal",
    )
    RUNS_GUESTS = _REFUSED.add(
        "runs_guests",
        "leaving tsc would slow the clock reads of the KVM guests on this host for good",
        "move or stop the guests first",
    )
    SEALED_BOOT = _REFUSED.add(
        "sealed_boot",
        "[a signature or a TPM covers the boot arguments](bootloaders.md#signed-and-sealed-boots), so the host might "
        "not come back from a reboot. `kernel_args` returns it too",
        "use `clocksource_persist_method=service`. Or set `clocksource_allow_sealed_boot`, leave out "
        "`clocksource_reboot`, sign or seal again, and reboot it yourself",
    )
    CHANGED_SINCE_PLAN = _REFUSED.add(
        "changed_since_plan",
        "the host is no longer as the [approved plan](reports.md#an-approved-plan) saw it",
        "make a new plan",
    )
    NOT_APPROVED = _REFUSED.add("not_approved", "the plan refused this host, or could not assess it", "make a new plan")
    IN_CONTAINER = _REFUSED.add(
        "in_container", "the target is a container", "run it on the container's host; for an image, set `root`"
    )
    NO_CLOCKSOURCE = _REFUSED.add("no_clocksource", "sysfs has no clocksource files", "mount sysfs")
    READ_ONLY_SYSFS = _REFUSED.add("read_only_sysfs", "`/sys` is read-only", "`mount -o remount,rw /sys`")
    NO_SYSTEMD = _REFUSED.add(
        "no_systemd",
        "the boot service and the guard need systemd",
        "persist in the bootloader; set `clocksource_guard=false`, and keep `timekeeping guard --every 5` running",
    )
    UNIT_MASKED = _REFUSED.add("unit_masked", "one of our units is masked or linked", "`systemctl unmask` it")
    NO_SYSTEM_PYTHON = _REFUSED.add(
        "no_system_python", "the guard needs Python 3.6 or newer in `/usr/bin`", "install `python3`"
    )
    NO_METRICS_DIRECTORY = _REFUSED.add(
        "no_metrics_directory",
        "the directory of `clocksource_guard_metrics` does not exist",
        "name node_exporter's textfile directory, or create it",
    )
    FOREIGN_FILE = _REFUSED.add("foreign_file", "another program has the tool's path", "move that file away")
    RECORD_UNREADABLE = _REFUSED.add(
        "record_unreadable",
        "one of the role's [records](../../plugins/module_utils/_change/README.md#the-record) cannot be used",
        "see `record_damaged` and `record_too_new`",
    )
    RECORD_DAMAGED = _REFUSED.add(
        "record_damaged",
        "a record is not what the role wrote",
        "restore it, or [undo by hand](../runbook.md#undo-by-hand) and delete it",
    )
    RECORD_TOO_NEW = _REFUSED.add("record_too_new", "a newer release wrote the record", "use that release")

    NOT_HELD = _UNVERIFIED.add(
        "not_held",
        "the host did not stay on the new clocksource",
        "read the kernel's log, and look for a tool that sets it, such as tuned",
    )
    NOT_FAST = _UNVERIFIED.add("not_fast", "reads still enter the kernel", "audit the host, and follow the advice")
    DEARER = _UNVERIFIED.add(
        "dearer",
        "a read became slower than it was",
        "keep the old clocksource. The hypervisor may be emulating the TSC",
    )
    TIME_RAN_BACKWARDS = _UNVERIFIED.add(
        "time_ran_backwards", "the warp test failed on the new clocksource", "update the firmware, or move the guest"
    )
    BOOT_ARGS_NOT_APPLIED = _UNVERIFIED.add(
        "boot_args_not_applied",
        "after the reboot, the command line is not the one that was written",
        "find what else decides the boot, or use `clocksource_persist_method=service`",
    )
    SERVICE_NOT_APPLIED = _UNVERIFIED.add(
        "service_not_applied",
        "the boot service's files are not as they were written",
        "stop the other tool that manages them",
    )
    GUARD_FAILED = _UNVERIFIED.add(
        "guard_failed",
        "the guard's first round failed, or its units were changed",
        "read `journalctl -t timekeeping-guard`",
    )
    HOOK_FAILED = _UNVERIFIED.add(
        "hook_failed",
        "one of your [hooks](../fix.md#hooks) failed",
        "fix it or the service that it checks, and run again",
    )
    REBOOT_FAILED = _UNVERIFIED.add(
        "reboot_failed",
        "the host could not be rebooted, or came back too late",
        "look at its console; raise `clocksource_reboot_timeout`",
    )
    ABANDONED = _UNVERIFIED.add(
        "abandoned", "an interrupted run left its change half made, and rolling that back failed", "run again"
    )
    INTERRUPTED = _UNVERIFIED.add(
        "interrupted", "the run ended before the host was verified", "run again with the same variables"
    )
    RESTORE_FAILED = _UNVERIFIED.add(
        "restore_failed",
        "the kernel did not return to the old clocksource",
        "read the kernel's log. A reboot resets the choice",
    )

    UNREACHABLE = _NO_RESULT.add(
        "unreachable",
        "Ansible could not connect",
        "`ansible HOST -m ping -vvv`. After a change, look at the console",
        title="Unreachable",
    )
    NEEDS_ROOT = _NO_RESULT.add("needs_root", "the task needs root", "add `--become`")
    NO_PYTHON = _NO_RESULT.add(
        "no_python",
        "Python is missing or too old. 2.7 never works, and 3.6 is [audited through the "
        "tool](tool.md#hosts-whose-python-is-too-old-for-ansible)",
        "install `python3`, and name it in `ansible_python_interpreter`",
        title="No usable Python",
    )
    MODULE_FAILED = _NO_RESULT.add(
        "module_failed",
        "Ansible could not run the module, as without a sudo password",
        "read the reason, or run with `-vvv`",
        title="The audit failed",
    )
    NOT_LINUX = _NO_RESULT.add(
        "not_linux",
        "another system. Hosts on winrm, psrp, a Windows shell or a network connection are not contacted",
        "none",
        title="Not Linux",
    )
    LEFT_OUT = _NO_RESULT.add("left_out", "in an approved plan: such a host, to which no module could be sent", "none")
    LEFT_PLAY = _NO_RESULT.add(
        "left_play",
        "in [your own play](../audit.md#in-your-own-play), the host dropped out before the report",
        "register the facts task as that example does",
        title="Failed or became unreachable earlier in the play",
    )
    NOT_AUDITED = _NO_RESULT.add(
        "not_audited",
        "in your own play, `clocksource_facts` did not run there",
        "run it before the report",
        title="Not audited",
    )
    SAVED_UNREADABLE = _NO_RESULT.add(
        "saved_unreadable",
        "a [saved host](../audit.md#a-host-that-you-cannot-reach) could not be read",
        "check the path and the [form](logs.md)",
        title="The saved files could not be read",
    )

    BAD_ARGUMENT = _BOOT_REFUSED.add(
        "bad_argument",
        "a character outside `A-Za-z0-9_.,:=/+@-`; `root=`; an argument in both lists; two clocksources; more in "
        "`remove` than a command line holds",
        "correct the task",
    )
    UNSUPPORTED_BOOTLOADER = _BOOT_REFUSED.add(
        "unsupported_bootloader",
        "unified kernel images, XCP-ng, OpenShift, Flatcar, NixOS, kernelstub, zipl, petitboot, SUSE's Micro systems "
        "and other `LOADER_TYPE`s, GRUB on other families, GRUB legacy, extlinux; ostree or Proxmox under `root`; a "
        "kernel from the provider, the network or rEFInd; a redirect to another system's menu; `/boot` not mounted; "
        "or none found",
        "use the command that the message names",
    )
    AMBIGUOUS_BOOTLOADER = _BOOT_REFUSED.add(
        "ambiguous_bootloader",
        "an image has both GRUB and systemd-boot; regenerating the menu would turn entry files on; or a menu reads "
        "entry files and boots something else",
        "remove or turn off the one that is not used",
    )
    DEPLOYMENT_STAGED = _BOOT_REFUSED.add(
        "deployment_staged", "ostree or bootc has staged a deployment", "reboot into it, and run again"
    )
    DEFAULTS_BROKEN = _BOOT_REFUSED.add(
        "defaults_broken",
        "the shell or GRUB would reject the defaults, or the arguments end in a backslash",
        "fix the file that the message names",
    )
    DEFAULTS_NOT_EDITABLE = _BOOT_REFUSED.add(
        "defaults_not_editable",
        "no edit gives the wanted arguments, as with a read-only variable",
        "make the edit by hand",
    )
    UNREADABLE_FILE = _BOOT_REFUSED.add(
        "unreadable_file", "a boot file is not a regular text file", "fix or restore it"
    )
    CANNOT_CONFINE = _BOOT_REFUSED.add(
        "cannot_confine",
        "the image's defaults run commands, and the builder cannot confine them",
        "run the task inside the image, or on a builder with Landlock or mount namespaces",
    )
    DEFAULT_ENTRY_UNKNOWN = _BOOT_REFUSED.add(
        "default_entry_unknown",
        "the default entry is missing, is not this system's Linux, or depends on a condition that only GRUB can test",
        "mount `/boot`, and check `GRUB_DEFAULT`",
    )
    DEFAULT_ENTRY_CUSTOM = _BOOT_REFUSED.add(
        "default_entry_custom",
        "the default entry comes from a script that ignores the defaults, `custom.cfg`, os-prober or a snapshot",
        "edit that entry by hand",
    )
    ARGUMENT_NOT_EDITABLE = _BOOT_REFUSED.add(
        "argument_not_editable",
        "the argument comes from the generator, a variable such as `$tuned_params` or "
        "`GRUB_CMDLINE_LINUX_XEN_REPLACE`, or another of bootc's files",
        "change it where it is set",
    )
    ENTRY_NOT_EDITABLE = _BOOT_REFUSED.add(
        "entry_not_editable",
        "the default entry has an open quote or a backslash at the end, or under GRUB no `options` line or several",
        "fix that entry",
    )
    GRUBENV_BROKEN = _BOOT_REFUSED.add(
        "grubenv_broken", "the entries need `kernelopts`, which `grubenv` lacks", "run `grub2-mkconfig`"
    )
    GRUBENV_FULL = _BOOT_REFUSED.add(
        "grubenv_full", "`kernelopts` would not fit in `grubenv`", "drop a variable with `grub2-editenv - unset NAME`"
    )
    LINE_TOO_LONG = _BOOT_REFUSED.add(
        "line_too_long", "the command line would grow beyond 1,950 characters", "remove arguments"
    )
    READ_ONLY = _BOOT_REFUSED.add(
        "read_only", "a file is immutable, or on a read-only file system", "`chattr -i` it, or remount"
    )
    UNDO_INCOMPLETE = _BOOT_REFUSED.add(
        "undo_incomplete",
        "an edit would stay, since its file or [the record](bootloaders.md#undo) was changed",
        "remove it from the file that the message names, and undo again",
    )

    TOOL_FAILED = _BOOT_FAILED.add(
        "tool_failed",
        "ostree failed or changed more than the arguments, or a Proxmox partition could not be mounted or written. "
        "Every file was put back",
        "read the output in the message",
    )
    WRITE_FAILED = _BOOT_FAILED.add(
        "write_failed", "a write failed. Every file was put back", "check the file system that the message names"
    )
    ROLLBACK_FAILED = _BOOT_FAILED.add(
        "rollback_failed",
        "putting the files back failed too. Each is whole, and the record is kept",
        "remove the cause, then run again or revert",
    )

    BAD_OPTION = _ANYWHERE.add(
        "bad_option", "an option is out of range, or contradicts another", "correct the one that the message names"
    )
    BAD_VARIABLES = _ANYWHERE.add(
        "bad_variables",
        "a variable is out of range or contradicts another, or Ansible cannot load a hook",
        "correct the one that the message names; see the [reference](options.md#variables)",
    )
    BAD_NAME = _ANYWHERE.add("bad_name", "the text cannot be a clocksource's name", "give one such as `tsc`")
    BAD_ROOT = _ANYWHERE.add("bad_root", "`root` is not a host, image or archive of one", "correct the path")
    BAD_KERNEL_LOG = _ANYWHERE.add(
        "bad_kernel_log", "the log cannot be read", "save it again with `dmesg` or `journalctl -k`"
    )
    TOO_LARGE = _ANYWHERE.add(
        "too_large",
        "a log or an archive is past its [limit](logs.md#limits)",
        "unpack the archive, or save only the last boot",
    )
    BAD_PLAN = _ANYWHERE.add(
        "bad_plan",
        "`clocksource_plan` is not a plan that this run can carry out, or has changed since it was made",
        "make one with `--check`",
    )
    BAD_REPORT = _ANYWHERE.add(
        "bad_report",
        "a baseline or a file to merge is damaged, or is not a report",
        "name a `report.json` that an audit wrote",
    )
    UNWRITABLE_DEST = _ANYWHERE.add(
        "unwritable_dest", "the report's directory cannot be written", "set `clocksource_report_dir`"
    )
    OUT_OF_MEMORY = _ANYWHERE.add(
        "out_of_memory", "the controller ran out of memory during the report", "give it more, or report on fewer hosts"
    )
    NO_SPACE = _ANYWHERE.add(
        "no_space",
        "a file system is full: a boot file's, or the temporary directory's",
        "free space at the path in the message, or set `TMPDIR`",
    )
    BUSY = _ANYWHERE.add(
        "busy",
        "another run or a package manager holds a lock, another run has taken the change over, or the boot files keep "
        "changing",
        "wait for it to end, and run again",
    )
    UNMEASURABLE = _ANYWHERE.add(
        "unmeasurable",
        "this host or this Python cannot run a [measurement](../how-it-works.md)",
        "follow the message; often another `ansible_python_interpreter` helps",
    )
    TOO_LONG = _ANYWHERE.add(
        "too_long", "the benchmark would take too long on this clocksource", "ask for fewer `iterations`"
    )
    NO_TRACEFS = _ANYWHERE.add(
        "no_tracefs",
        "tracefs is not mounted, so [callers](clocks.md#counting-callers) cannot be counted",
        "`mount -t tracefs tracefs /sys/kernel/tracing`",
    )
    NO_TRACEPOINTS = _ANYWHERE.add(
        "no_tracepoints",
        "the kernel has no system call tracepoints",
        "run `strace -c -p PID` on the processes that you suspect",
    )
    UNWRITABLE = _ANYWHERE.add(
        "unwritable",
        "the guard cannot write the time of its round, its metrics or a record. A fallback is still made",
        "free space, or fix the permissions",
    )
    NOTHING_TO_COMPARE = _ANYWHERE.add(
        "nothing_to_compare", "the host is on the clocksource that a comparison was to try", "name another"
    )
    HAS_ISOLATED_CPUS = _ANYWHERE.add(
        "has_isolated_cpus", "a comparison would disturb isolated CPUs", "set `include_isolated`"
    )
    COMMAND_FAILED = _ANYWHERE.add(
        "command_failed",
        "a comparison's command is missing, failed or ran too long",
        "run it by hand, or raise the timeout",
    )
    NO_NUMBER = _ANYWHERE.add("no_number", "a comparison's command printed no positive number", "set the pattern")
    DENIED_BY_SELINUX = _ANYWHERE.add(
        "denied_by_selinux", "the policy keeps root from watching system calls", "allow what the message names"
    )
    TSC_UNGUARDED = _ANYWHERE.add(
        "tsc_unguarded",
        "`clocksource_guard` was asked to remove or disarm a guard that stands in for the watchdog which the role "
        "turned off",
        "run the role with `clocksource_state=absent`, or first with `clocksource_persist=true` and "
        "`clocksource_tsc_reliable=false`",
    )
    GUARD_NEEDS_TOOL = _ANYWHERE.add(
        "guard_needs_tool",
        "`clocksource_tool` was asked to remove the file that the guard runs",
        "remove the guard, which takes the file with it",
    )
    OS_ERROR = _ANYWHERE.add(
        "os_error", "the system refused an operation", "fix the path or the permission in the message"
    )
    INTERNAL_ERROR = _ANYWHERE.add("internal_error", "the tool has a bug", "report it, with the message")
    ERROR = _ANYWHERE.add("error", "any other failure", "read the message")


class FindingCode:
    """The `code` of a finding, and of the advice that it gives. The role passes one on when no change can fix it."""

    TIME_RUNS_BACKWARDS = _WRONG_TIME.add(
        "time_runs_backwards",
        "the warp test saw CLOCK_MONOTONIC run backwards between CPUs",
        "[switch away from tsc](../runbook.md#the-time-is-wrong); update the firmware, or move the guest",
        severity="critical",
        title="Time runs backwards between CPUs",
    )
    CLOCK_RATE_WRONG = _WRONG_TIME.add(
        "clock_rate_wrong",
        "the clock runs more than 500 ppm fast or slow",
        "confirm it with `clocksource_audit_rate=true`, then switch away from tsc",
        severity="critical",
        title="The clock runs at the wrong rate",
    )
    VDSO_DISAGREES = _WRONG_TIME.add(
        "vdso_disagrees",
        "a reading from the vDSO lay outside the system calls before and after it",
        "update the kernel and the hypervisor; until then, boot with `vdso=0`",
        severity="critical",
        title="The vDSO and the kernel disagree on the time",
    )
    TSC_WARP_HIDDEN = _WRONG_TIME.add(
        "tsc_warp_hidden",
        "an earlier boot logged a warp or a repair, and `tsc=reliable` now skips that check",
        "remove `tsc=reliable`, and reboot",
        severity="critical",
        title="tsc=reliable hides a TSC that was out of sync",
    )
    TIME_JUMPED_BACKWARDS = _WRONG_TIME.add(
        "time_jumped_backwards",
        "the log has three steps backwards in one boot",
        "run the warp test. If it passes, find what sets the clock back",
        severity="critical in a saved log, else warning",
        title="Time has jumped backwards repeatedly",
    )
    CLOCK_OFFSET_WRONG = _WRONG_TIME.add(
        "clock_offset_wrong",
        "the clock is too far ahead or behind",
        "run the time daemon's command in the message",
        severity="critical",
        title="The clock is ahead or behind",
    )

    FASTER_SOURCE_AVAILABLE = _READS.add(
        "faster_source_available",
        "the kernel offers a faster clocksource that can be trusted",
        "run `remediate`",
        severity=_BY_SOURCE,
        title="A faster clocksource is available",
    )
    FORCED_BY_BOOT_ARG = _READS.add(
        "forced_by_boot_arg",
        "a boot argument selects the slow clocksource",
        "name the best clocksource, and persist",
        severity=_BY_SOURCE,
        title="A boot argument forces a slow clocksource",
    )
    KVMCLOCK_DISABLED = _READS.add(
        "kvmclock_disabled",
        "a boot argument disables kvm-clock, or its reads in the vDSO",
        "name kvm-clock, and persist",
        severity=_BY_SOURCE,
        title="A boot argument disables kvm-clock",
    )
    TSC_DISABLED = _READS.add(
        "tsc_disabled",
        "the host booted with `notsc` or `tsc=unstable`",
        "if the TSC can be trusted, name tsc, and persist",
        severity=_BY_SOURCE,
        title="A boot argument disables the TSC",
    )
    VDSO_DISABLED = _READS.add(
        "vdso_disabled",
        "the host booted with `vdso=0`, or the process has no vDSO",
        "remove the argument, or leave the sandbox",
        severity=_BY_SOURCE,
        title="The vDSO is off",
    )
    LIBC_SKIPS_VDSO = _READS.add(
        "libc_skips_vdso",
        "musl makes no vDSO call on this architecture",
        "use a libc that calls the vDSO",
        severity="warning",
        title="The C library does not use the vDSO",
    )
    TSC_RATE_WRONG = _READS.add(
        "tsc_rate_wrong",
        "the kernel offers tsc, but time would run at the wrong rate on it",
        "correct any `tsc_early_khz=`, or update the firmware or the hypervisor",
        severity=_BY_SOURCE,
        title="The TSC is on offer, but would run at the wrong rate",
    )
    PARAVIRT_CLOCK_SLOW = _READS.add(
        "paravirt_clock_slow",
        "the hypervisor's clocksource needs a system call, and tsc is missing or untrusted",
        "audit the hypervisor, then reboot the guest",
        severity=_BY_SOURCE,
        title="The hypervisor's clock needs a system call",
    )
    COUNTER_ERRATUM = _READS.add(
        "counter_erratum",
        "a CPU erratum keeps reads in the kernel",
        "use a [coarse clock](clocks.md), or other hardware",
        severity=_BY_SOURCE,
        title="A CPU erratum keeps reads in the kernel",
    )
    NO_FAST_SOURCE = _READS.add(
        "no_fast_source",
        "the kernel offers no fast clocksource that can be trusted, or saved files do not show one",
        "use a coarse clock, or other hardware; for saved files, audit the running host",
        severity=_BY_SOURCE,
        title="The kernel offers no fast clocksource",
    )
    NOT_PERSISTENT = _READS.add(
        "not_persistent",
        "reads are fast, but the next boot picks another clocksource",
        "persist it, unless the TSC is untrusted",
        severity="warning",
        title="Reads are fast, but the next boot will change the clocksource",
    )
    UNPROVEN = _READS.add(
        "unproven",
        "nothing shows where a read goes",
        "audit the running host, or run [the shell line](logs.md#too-little-evidence)",
        severity="info",
        title="The path of a read could not be proved",
    )

    SLOW_COUNTER = _ADDED.add(
        "slow_counter",
        "a read stays in the vDSO, yet costs more than 1,000 ns or than a system call that reads no counter, as with "
        "an emulated TSC",
        "stop and start the guest, or ask for a native TSC",
        severity="warning",
        title="The counter itself is slow",
    )
    TSC_DEMOTED = _ADDED.add(
        "tsc_demoted",
        "the kernel marked the TSC unstable for this boot",
        "nothing while reads are fast; else follow the advice",
        severity="warning; info if fast, or if a host on kvm-clock is not known to be slow",
        title="The kernel marked the TSC unstable",
    )
    DEMOTION_RECURS = _ADDED.add(
        "demotion_recurs",
        "an earlier boot marked it unstable for the same reason, so a reboot will not fix it",
        "apply [the real fix](findings.md#the-real-fix)",
        severity="warning; info if fast",
        title="The kernel marks the TSC unstable in every boot",
    )
    TSC_FALLBACK = _ADDED.add(
        "tsc_fallback",
        "the role or the guard once took this host off a TSC that was proved wrong, so nothing of ours chooses tsc",
        "fix the platform, then run the role with `clocksource_clear_fallback=true`",
        severity="warning",
        title="The host was taken off a TSC that was wrong",
    )
    TSC_OUT_OF_SYNC = _ADDED.add(
        "tsc_out_of_sync",
        "the kernel measured the CPUs' TSCs out of sync",
        "update the firmware, or move the guest; never force tsc",
        severity="warning",
        title="The CPUs' TSCs are out of sync",
    )
    TSC_UNUSABLE = _ADDED.add(
        "tsc_unusable",
        "the kernel marked the TSC unstable for a cause that no `tsc=` argument prevents: it halts in idle or in AMD "
        "C1E, follows cpufreq, could not be calibrated, or the UV BIOS said so",
        "apply the fix in the message",
        severity="warning; info if fast",
        title="The kernel cannot use the TSC",
    )
    CHANGE_UNVERIFIED = _ADDED.add(
        "change_unverified",
        "the role began a change and has [not verified it](../fix.md#an-interrupted-run)",
        "run that playbook again",
        severity="warning",
        title="A change was begun and never verified",
    )
    BOOT_REPAIR_DISABLED = _ADDED.add(
        "boot_repair_disabled",
        "`tsc=reliable` on a CPU with `tsc_adjust` skips the [repair at boot](../fix.md#tscreliable)",
        "on one socket, nothing. On several, have the guard test each boot. The finding advises removing it only if "
        "neither this collection, TuneD nor EKS set it",
        severity="warning on several sockets with no guard; else info",
        title="tsc=reliable skips the kernel's repair of the TSC",
    )
    TSC_REPAIRED_AT_BOOT = _ADDED.add(
        "tsc_repaired_at_boot",
        "the kernel brought a CPU's TSC into sync as it booted",
        "never boot this host with `tsc=reliable`",
        severity="info",
    )
    CLOCK_CORRECTED = _ADDED.add(
        "clock_corrected",
        "the time daemon logged that it found the clock more than 1 s off",
        "if it repeats, measure the rate, and look for pauses or a second daemon",
        severity="warning; info for one",
    )
    TIME_DAEMON_UNSYNCHRONIZED = _ADDED.add(
        "time_daemon_unsynchronized",
        "a time daemon runs, and [keeps no time](findings.md#a-daemon-that-keeps-no-time)",
        "take the step for its cause",
        severity="warning",
        title="The time daemon keeps no time",
    )
    NO_TIME_DAEMON = _ADDED.add(
        "no_time_daemon",
        "no time daemon runs, and nothing has given the kernel a bound on the offset",
        "install chrony, or run `timedatectl set-ntp true`",
        severity="warning",
        title="No time daemon keeps the clock",
    )
    COARSE_CLOCK = _ADDED.add(
        "coarse_clock",
        "on jiffies, every clock moves only once a tick",
        "enable HPET or ACPI",
        severity="warning",
        title="The clock steps once a tick",
    )
    BOOT_ARG_IGNORED = _ADDED.add(
        "boot_arg_ignored",
        "`clocksource=` names a clocksource that is not listed, a `tsc=` is invalid, as a comma list is, or the "
        "kernel is [too old](findings.md#the-real-fix) for an argument",
        "correct or remove the argument",
        severity="warning",
        title="The kernel ignores a boot argument",
    )
    RECORD_UNREADABLE = _ADDED.add(
        "record_unreadable",
        "the role's [undo record](../../plugins/module_utils/_change/README.md#the-record) is damaged, or from a "
        "newer release",
        "restore the record, or [undo by hand](../runbook.md#undo-by-hand)",
        severity="warning",
    )
    RECORDS_NEED_ROOT = _ADDED.add(
        "records_need_root",
        "this user may not read the role's records, so `persisted`, `pending` and `fallback` are unknown",
        "audit as root, or `chmod 755` their directory",
        severity="info",
    )
    WATCHDOG_SKIPPED = _ADDED.add(
        "watchdog_skipped",
        "the watchdog skipped a check after a stall; no evidence against the TSC",
        "if it is frequent, look for overload or steal time",
        severity="info",
    )
    GUARD_BLIND = _ADDED.add(
        "guard_blind",
        "the guard's rounds end, but it cannot test the order, or could not record a fallback",
        "remove the cause that the message names, such as a limit on its tasks, a full disk or a damaged record",
        severity="warning",
    )
    GUARD_SILENT = _ADDED.add(
        "guard_silent",
        "a [guard](../guard.md#when-it-fails) is installed, and has not finished a round in three intervals",
        "read `journalctl -u timekeeping-guard`",
        severity="warning",
    )
    TSC_UNGUARDED = _ADDED.add(
        "tsc_unguarded",
        "on tsc with the watchdog off, and a CPU that does not guarantee an invariant TSC",
        "install the [guard](../guard.md), or remove the argument",
        severity="info",
    )
    LOG_INCOMPLETE = _ADDED.add(
        "log_incomplete",
        "the log is unreadable, is an excerpt, has a gap, holds several hosts, or has a form that is not understood, "
        "so it proves nothing clean",
        "run as root, or save the whole log again",
        severity="info",
    )
    LOG_FROM_ANOTHER_KERNEL = _ADDED.add(
        "log_from_another_kernel",
        "a saved log is from another kernel than the host's, and counts only as an earlier boot",
        "name this boot's log in `kernel_log`",
        severity="warning; info if another log is complete",
    )
    NO_CLOCKSOURCE = _ADDED.add(
        "no_clocksource",
        "sysfs has no clocksource, or nothing that was saved shows it",
        "mount sysfs, or audit outside the sandbox; for a saved host, run [the shell "
        "line](logs.md#too-little-evidence)",
        severity="info",
    )
    NATIVE_UNAVAILABLE = _ADDED.add(
        "native_unavailable",
        "the native loops could not load, so `read_ns` is null",
        "nothing; the message says how to get the cost",
        severity="info",
    )
    PROOF_UNAVAILABLE = _ADDED.add(
        "proof_unavailable",
        "seccomp is not available, so paths come from timing, or are null",
        "to prove the path, run a program under `strace -c`",
        severity="info",
    )
