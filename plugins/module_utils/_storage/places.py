"""Where a host keeps our records."""

BOOT_STATE = "run/timekeeping"
LASTING_STATE = "var/lib/timekeeping"
# A change that is not yet verified. The record of a live switch ends with the boot, as the switch does.
BOOT_PENDING = f"{BOOT_STATE}/pending.json"
LASTING_PENDING = f"{LASTING_STATE}/pending.json"
GUARD_LINK = "etc/systemd/system/timers.target.wants/timekeeping-guard.timer"
GUARD_INSTALLED = f"{BOOT_STATE}/guard-installed"  # during this boot, so its switch at boot waits for the next
