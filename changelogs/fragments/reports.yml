---
security_fixes:
  - >-
    The values of boot arguments, such as ``rd.iscsi.password=``, no longer reach diffs, messages, log lines or reports.
    Only those that bear on time stay, and ``kernel_args`` still shows whole lines. An older report is cleaned when it is
    merged or replaced. Change any password that was in a report which you have shared.
  - The diffs of ``--diff`` spell out control characters.
minor_changes:
  - >-
    A run keeps the report that it replaces in ``history/``, with the last 30 runs, every plan and each host's last audit.
    The report's own path as a baseline means each host's last audit.
  - >-
    A plan's command names the plan by its content, and a plan that has changed is refused. Carry out a plan of 1.1.0, or
    copy it elsewhere, before the next run in its directory.
  - >-
    The report counts, shows and filters right, wrong and unknown time. It has the new keys ``run`` and
    ``summary.time_unknown``, and the new kind of change ``became_unknown``.
  - The page begins with the leading cause and its command. A rollout's cards and summary have warnings, wrong time and hooks.
  - A stopped rollout says how to continue, and gives one command that undoes the hosts that changed.
breaking_changes:
  - >-
    With ``clocksource_audit_fail_on_slow`` or ``clocksource_audit_fail_on_wrong``, an audit in which no host gave facts
    exits with 2. Leave them out for a run that may reach no host.
bugfixes:
  - Two merges into one report at once keep every host. A file of your own in ``by-cause/`` stays, and a report keeps its group.
  - A host that was lost in its reboot is no longer shown as awaiting one, and a host that failed after its change counts as changed.
  - Warnings are printed with ``display_ok_hosts = false`` too.
  - A merged report shows the date of older facts. The filters ``reboot`` and ``changed`` list the hosts that they name.
  - A huge file as the plan, or as a saved ``proc/cmdline``, is refused by name.
