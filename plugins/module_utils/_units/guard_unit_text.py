"""The text of the guard's systemd unit. docs/security.md explains its hardening."""

import os
from typing import List

from .._host.records import Guard
from .._rules import effective_guard
from .._storage.places import LASTING_STATE, RUN_STATE_DIR, TOOL_PATH
from .installed import ASKED_FOR
from .systemd import HEADER

FAILING = "Failing: "  # begins the service's status while a round cannot do all its job
LONGEST_ROUND_S = 120  # a fallback that takes longer is finished after the restart

# The unit delays no boot, since nothing is ordered after it. systemd 219 ignores the mkdir together with the sandbox
# that needs it, and restarts without a limit only because five restarts take more than 10 s.
SERVICE_TEXT = """[Unit]
Description=Keep checking that clock reads are fast and the time is right
ConditionVirtualization=!container
DefaultDependencies=no
After=local-fs.target systemd-journald.socket timekeeping-clocksource.service
Before=shutdown.target
Conflicts=shutdown.target

[Service]
Type=notify
ExecStartPre=-+/bin/mkdir -p {directories}
ExecStart={python} -I -S /{tool} guard {options}
Restart=always
RestartSec=3
TimeoutStartSec={start_s}
TimeoutStopSec=10
WatchdogSec={watchdog_s}
LimitCORE=0
SyslogIdentifier=timekeeping-guard
SyslogLevel=notice
UMask=0022
Nice=-10
Slice=-.slice
{weight}ProtectSystem=strict
ProtectHome=read-only
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectControlGroups=yes
ReadWritePaths={writable}
ReadOnlyPaths=-/run/systemd
CapabilityBoundingSet={capabilities}
DevicePolicy=closed
DeviceAllow=/dev/kmsg r
DeviceAllow=char-ptp r
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
IPAddressDeny=any
IPAddressAllow=localhost
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=~@cpu-emulation @debug @module @mount @obsolete @raw-io @reboot @swap
SystemCallErrorNumber=EPERM

[Install]
WantedBy=sysinit.target
"""


def service_text(asked: Guard, python: str, has_weight: bool) -> str:
    """Returns the guard's unit file. `asked` has the settings as given, before `effective_guard` limits them."""
    guard = effective_guard(asked)
    options = [f"--every={guard.interval}", f"--action={guard.action}"]
    if guard.switch:
        options.append("--switch")
    if not guard.native_code:
        options.append("--no-native-code")
    if guard.max_offset != Guard().max_offset:
        options.append(f"--max-offset={guard.max_offset}")
    # chronyc makes its socket in /run/chrony, which is chrony's own, and is made anew each time that chronyd starts.
    writable = ["/run", *directories_of(guard)]
    capabilities = ["CAP_SYSLOG", "CAP_DAC_OVERRIDE"]
    if guard.action == "fall_back" or guard.switch:
        writable.append("/sys/devices/system/clocksource")
    if guard.metrics:
        options.append(f"--metrics={guard.metrics}")
        capabilities += ["CAP_CHOWN", "CAP_FOWNER"]  # node_exporter's user may own the file
    return (
        HEADER
        + _asked_for(asked)
        + SERVICE_TEXT.format(
            python=python,
            tool=TOOL_PATH,
            options=" ".join(options),
            directories=" ".join([f"/{RUN_STATE_DIR}", *directories_of(guard)]),
            weight="CPUWeight=10000\n" if has_weight else "",
            writable=" ".join(f"-{path}" for path in writable),
            capabilities=" ".join(capabilities),
            start_s=2 * LONGEST_ROUND_S,
            watchdog_s=guard.interval + LONGEST_ROUND_S,
        )
    )


def directories_of(guard: Guard) -> List[str]:
    """Returns the directories outside /run that the guard writes to."""
    record = [f"/{LASTING_STATE}"] if guard.action == "fall_back" else []
    metrics = [os.path.dirname(guard.metrics)] if guard.metrics and not guard.metrics.startswith("/run/") else []
    return record + metrics


def _asked_for(guard: Guard) -> str:
    """Returns a comment with the settings that the command does not show, which a later run must keep."""
    options = ["--metrics="] if guard.metrics == "" else []
    if not guard.native_code:
        options.append(f"--action={guard.action}")
        if guard.switch:
            options.append("--switch")
    return f"{ASKED_FOR}{' '.join(options)}\n" if options else ""
