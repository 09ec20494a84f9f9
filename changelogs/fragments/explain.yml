---
minor_changes:
  - clocksource_info, ``timekeeping explain`` - read pasted commands (the clocksource files, ``/proc/cmdline``,
    ``chronyc tracking`` and ``timedatectl``), lines with any shared prefix, and a folder or archive with its logs at the top.
  - clocksource_info, ``timekeeping explain`` - with too little evidence, give one shell line whose output settles it, as
    ``advice.command``.
  - clocksource_info, ``timekeeping explain`` - count what the kernel, chronyd and ntpd logged about the rate, the offset
    and steps. The findings ``clock_offset_wrong`` and ``clock_corrected`` and the action ``synchronize`` are new.
  - clocksource_facts, clocksource_info - add ``tsc.demotion_cause``, tell a stall from a fault in the older wording of the
    watchdog, and name a resume or a stalled CPU as the trigger.
  - clocksource_facts, clocksource_info - a TSC that the log marks unstable gives the advice even where the speed is
    ``unknown``. The advice was ``unproven`` there.
bugfixes:
  - clocksource_info, ``timekeeping explain`` - no longer answer ``fast`` for two hosts in one file, an event pasted above
    its boot, a gap between rotated logs, or a supportconfig's oldest boot. An excerpt that could hide a later switch, such
    as a healthy ``dmesg | grep -i tsc``, is now ``unknown``.
  - clocksource_info, ``timekeeping explain`` - no longer claim that a hypervisor offers no good clock when only the list
    of clocksources is missing.
  - clocksource_facts, clocksource_info - no longer advise a boot argument that the kernel is too old for, and report one
    as ``boot_arg_ignored``.
