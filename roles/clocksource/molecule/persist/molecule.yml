---
# A host that boots with clocksource=hpet: persist tsc and reboot, install a kernel, then undo and reboot.
platforms:
  - name: pinned
    profile: no-watchdog  # under emulation, a stall can make the watchdog mark a sound TSC unstable
