---
breaking_changes:
  - >-
    A fallback now stands until a person clears it. ``clocksource_name=tsc`` no longer does that, and such a run ends as
    ``unchanged`` with the code ``tsc_fallback``. After a repair, run once with ``-e clocksource_clear_fallback=true``, or
    ``timekeeping fix --clear-fallback``.
  - >-
    The guard of a live switch now lasts until an undo, in ``/etc`` and ``/usr/local/bin``. Run the role once on each
    host that 2.0.0 switched. That replaces a guard in ``/run``, removes the metrics file that one has left in
    node_exporter's directory, and takes a host off a TSC that is on record as wrong. If you named that file in
    ``clocksource_guard_metrics`` and the host has rebooted since, delete it yourself.
  - >-
    A move to a TSC that the kernel is known not to watch is refused where no guard can be installed, as without systemd
    or with a read-only ``/etc``. Set ``clocksource_guard=false`` to make it all the same.
  - >-
    clocksource_guard - it refuses to remove the guard, or to make it only report, while the role's ``tsc=reliable`` or
    ``tsc=nowatchdog`` is persisted. Use the role with ``clocksource_state=absent``, or take the argument out first.
  - >-
    clocksource_switch - it refuses a clocksource that was proved wrong, and the role's ``auto`` no longer overrides
    one that it named.
  - >-
    clocksource_switch - ``across_reboots`` and ``undone_this_boot`` are gone, since they left the boot files as they
    were. Use the role with ``clocksource_state=absent``.
  - clocksource_facts - ``ignore_pending`` is gone. Leave it out.
  - >-
    The role no longer defines ``clocksource_guard_interval``, ``_action``, ``_switch``, ``_metrics`` or
    ``clocksource_max_offset``. One that you set is applied, and one that you leave out keeps the installed guard's
    value, also with ``clocksource_guard=true``. To reset one, set it.
minor_changes:
  - The facts have ``tsc.watched_by``, ``guard.version``, ``advice.settings`` and ``advice.also``.
  - A change that an interrupted run left half made is rolled back, and the same run then plans afresh.
  - A guard of a later release is left in place, with a warning.
bugfixes:
  - >-
    A host no longer returns to a TSC that was proved wrong, whether by a reboot, a nightly run or an undo. An undo after
    a fallback keeps the boot service and asks for no reboot.
  - A run on a host that has fallen back no longer fails.
  - >-
    ``auto`` no longer writes ``tsc=reliable`` beside reserved CPUs, which the guard does not test. One that is there
    stays, with a warning. ``clocksource_tsc_reliable=false`` takes it out.
  - The options in ``clocksource_warp_test`` now apply to the assessment too, so a skew on an isolated CPU is found.
  - A guard that only reported for lack of native code is armed once that is allowed.
  - The guard writes the record of a fallback as soon as a full disk or a damaged record has been repaired.
  - A result now describes the host as it is after a failed write, and a failed write no longer loses the undo record.
  - A hook that fails after a reboot no longer takes back an earlier, verified change.
  - A ``clocksource_tsc_reliable=true`` that has no effect now says why.
  - A run that changes nothing no longer warns of a TSC that the kernel chose by itself.
  - A fault that a bad RTC gave to every clocksource is dropped from the record.
