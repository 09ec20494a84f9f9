"""Where a host keeps our records."""

BOOT_STATE = "run/timekeeping"
LASTING_STATE = "var/lib/timekeeping"
