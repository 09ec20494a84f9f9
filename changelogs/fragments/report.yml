---
breaking_changes:
  - An audit, and ``clocksource_report`` outside a rollout, compares each host with its last audit in the report's
    directory by default. Set ``clocksource_report_baseline`` (``baseline``) to an empty value to turn that off.
  - A host can have two entries in ``changes`` of ``report.json``, and count for two ``causes`` of the summary, one for its
    time and one for its reads. Count distinct hosts where you counted entries. ``became_right`` now includes time that
    was unknown.
  - Muting one of a host's causes no longer hides its other one from ``clocksource_audit_fail_on_wrong`` and
    ``clocksource_audit_fail_on_slow``. Mute both codes to keep the host out of both.
  - A rollout exits with 2 if a host that is opted out has an unverified change, since that host may still be drained.
    Run once with the host included, to verify the change or roll it back.
minor_changes:
  - The page, the summary and the CSV count hosts by who watches their TSC, and guards by version and action. The CSV
    gains ``also_cause``, ``also_action``, ``watched_by``, ``guard_version`` and ``guard_action``, ahead of the ``var.NAME`` columns.
  - The statistic ``clocksource_summary`` has a plan's path and its command, under ``plan``.
  - The page has links to its sections and to the earlier report, finds hosts by the name of a process, and ranks the hosts of a
    selected service by that service's cores. A plan shows refusals and reboots first, and each shared diff once.
  - A damaged earlier report in the report's own directory is a warning, and no longer an error.
bugfixes:
  - A slow host whose clock was also set wrong replaced the fix for its whole group with an audit, and the report never
    said how to set the clock.
  - The commands in a report keep the run's user, key, hooks and batches. An undo switched hosts without draining them.
  - A page in ``history`` says that it is superseded, and its commands no longer act on the hosts of the newest run.
  - Pruning the history emptied the target of a symbolic link, and deleted a user's own lists in ``by-cause``.
  - A merge dated a node's record by the node's own clock, so that a wrong clock was hidden or outranked its repair.
  - The report counts a host that was rebooted and then rolled back, and says that it needs one more reboot. It no longer
    lists the actions of a failed or rolled-back change as if they were in place.
  - The report of an interrupted rollout says how to continue, and a plan for a fallback shows the warp test that failed.
  - A stopped rollout no longer advises opting out a host whose change is unverified.
