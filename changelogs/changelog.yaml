---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release.
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
        - A first boot with ``disable *`` presets disabled ``timekeeping-clocksource.service``.
          The next run of the role adds a preset, and reports that as a change. A
          misspelt clocksource in an image now gives a warning.
        - A full temporary directory was blamed on ``/etc/default/grub``, and "No
          space left" named no path.
        - A host that the warp test refused was listed as ``fixable``. A merge of
          50,000 hosts ran out of memory.
        - A kernel upgrade during ``kernel_args`` could leave a host unbootable, and
          ``boot=`` or ``rootflags=`` could vanish unnoticed.
        - A rollback after a lost connection could remove an earlier run's boot arguments.
        - A stopped rollout counted waiting hosts as unchanged, and facts from a cache
          were reported as audited now.
        - Logs that are newest first, carry a logger's time or are inside JSON lost
          a demotion.
        - On a slow clocksource with ``vdso=0``, the advice pinned that clocksource.
        - Under Mitogen, the facts left the garbage collector off, and each task leaked
          a descriptor.
        - Under umask 077, an audit without root could not read the role's records.
          Where it still cannot, the finding is ``records_need_root``, and no longer
          ``record_unreadable``.
        - '``vdso=off`` did not count as off, and a TSC that was never registered
          was called demoted. tuned''s removals and variables, EKS''s unit and ``hostPID``
          pods were not recognized.'
      major_changes:
        - Add ``timekeeping``, `one file <docs/reference/tool.md>`__ that diagnoses
          a host or a log without Ansible, and the module ``clocksource_tool``.
        - 'Add the `guard <docs/guard.md>`__, a systemd timer that keeps checking,
          switches away from a wrong TSC, and can pick the clocksource in each boot
          of an image: ``clocksource_guard`` and its four settings, the module ``clocksource_guard``,
          and the fact ``guard``.'
        - 'The audit says whether the time is right: the warp test, the vDSO against
          the kernel, and the rate. ``wrong`` outranks slow in the report. New are
          the facts ``correctness`` and ``fallback``, the options ``checks``, ``rate``
          and ``benchmark`` of ``clocksource_facts``, the variables ``clocksource_audit_checks``,
          ``_rate`` and ``_fail_on_wrong``, and new last columns of the CSV.'
        - With ``clocksource_runtime``, the role takes a host off a TSC that is proved
          wrong, and a wrong rate blocks a move to tsc.
        - '``clocksource_plan`` carries out exactly a `reviewed plan <docs/reference/reports.md#an-approved-plan>`__,
          and ends with planned against done.'
      minor_changes:
        - A change is recorded on the host until it is verified. The next run finishes
          an interrupted one, and undrains its host.
        - A misspelt variable gives a warning, and a misspelt ``clocksource_opt_out``
          keeps its host out.
        - Add ``clocksource_native_code``, the option ``native_code`` and ``--no-native-code``,
          which load `none of the collection's compiled code <docs/security.md#no-native-code>`__.
        - Add ``clocksource_spread_by``, ``clocksource_before_change``, ``clocksource_after_change``
          and ``clocksource_fail_on_no_change``.
        - Add `metrics <docs/reference/metrics.md>`__, five alerts on them, and a
          Grafana dashboard.
        - Add the facts ``gathered_at``, ``boot_id``, ``pending``, ``tsc.watchdog``
          and ``platform.cpus_offline``, and the findings ``change_unverified``, ``tsc_unusable``,
          ``tsc_repaired_at_boot`` and ``boot_repair_disabled``.
        - Add the modules ``clocksource_pending`` and ``clocksource_fallback``, and
          the keys ``pending``, ``resumed`` and ``hooks`` of ``clocksource_result``.
        - Hosts and causes rank by the CPU cores that they lose. A baseline that does
          not exist yet, at the report's own path, is a first run, and hosts outside
          ``--limit`` are not ``missing``. A non-finite number in a merged report
          is refused.
        - Hosts with Python 3.6 are audited under every supported ansible-core.
        - The advice compares boots, tells a false alarm of the watchdog from a fault,
          and names the fix.
        - The page keeps its filter in the address, filters by field, works on a phone
          and by keyboard, and prints a whole plan.
        - The plan is printed before the first change, and ``--check --diff`` shows
          the diffs.
        - The report totals CPU cores by service, group and ``clocksource_report_group_by``,
          also in the new ``totals.csv``, and says where slow or wrong hosts gather.
          With a baseline it gives the cores before and after. ``clock_callers_info``
          names each process's pod.
        - The role refuses a change that could not be verified, bad values in ``clocksource_warp_test``,
          and a hook that Ansible cannot load.
        - With ``clocksource_persist``, the role restores what somebody removed and
          reports a rival ``clocksource=``, so it needs root on a host that it has
          fixed. A change of clocksource or method removes what the old one installed.
        - '``clocksource_info`` reads a log alone, a packed sosreport or a supportconfig,
          and uses all of a report''s logs, up to `stated limits <docs/reference/logs.md>`__.
          ``clocksource_report`` takes them as rows, with ``saved`` and ``saved_logs``.'
        - '``clocksource_tsc_reliable: auto`` writes no ``tsc=reliable`` for a CPU
          with ``tsc_adjust``, or while a CPU is offline. ``clocksource_trust_demoted_tsc``
          writes ``tsc=nowatchdog`` where that is enough.'
        - '``kernel_args`` edits the menus of EL7, Amazon Linux 2 and KIWI images
          in place. It refuses to edit files that do not boot, and an undo that would
          leave words behind. Debian''s drop-in is four lines, unless a word must
          be removed.'
        - '``kernel_args`` supports Arch, Azure Linux, openEuler, ostree, Proxmox''s
          boot tool and bootc images. Its option ``id`` names a run, and ``notes``
          returns its warnings. Its record is now format 2, which 1.0.0 cannot undo.'
      release_summary: "**Check this if you persisted tsc with 1.0.0.**\n\n1.0.0 wrote\
        \ ``tsc=reliable`` by default. On a CPU with the ``tsc_adjust`` flag, that\
        \ skips the kernel's repair\nof a TSC that is out of sync at boot, so time\
        \ can jump between sockets after a reboot. The audit reports such a\nhost\
        \ as ``boot_repair_disabled``, once it has booted with the argument. This\
        \ takes the argument out and keeps\ntsc::\n\n    ansible-playbook timekeeping.linux.remediate\
        \ -i hosts.ini --become \\\n      -e clocksource_persist=true -e clocksource_tsc_reliable=false\n\
        \nIt takes effect at the next reboot. With your old variables, the role warns\
        \ and leaves these hosts as they are.\n\n1.0.0 also left its ``tsc=reliable``\
        \ behind when you moved a host to another clocksource or to the service.\n\
        ``revert`` removes that.\n"
    modules:
      - description: Record that a host was taken off a TSC that was proved wrong.
        name: clocksource_fallback
        namespace: ''
      - description: Keep checking a host's clock, with a systemd timer.
        name: clocksource_guard
        namespace: ''
      - description: Record that a change has begun and is not yet verified.
        name: clocksource_pending
        namespace: ''
      - description: Put the command-line tool timekeeping on a host.
        name: clocksource_tool
        namespace: ''
    release_date: '2026-12-26'
  2.0.0:
    changes:
      breaking_changes:
        - A change that waits in ``/etc/default/grub`` no longer reaches the menu
          with ours. If a play relied on that, add a task that runs ``update-grub``.
        - A plan that 1.1.0 made is refused as ``changed_since_plan`` on hosts where
          this release would do otherwise, such as those for which the plan has ``tsc=reliable``
          and no guard. Make a new plan.
        - An edit or an undo is refused as ``sealed_boot`` if a file that changes
          is signed, or if a disk key is sealed to PCR 8, 9 or 12 of the TPM. It was
          a warning. Use ``clocksource_persist_method=service``; or set ``allow_sealed``
          (in the role ``clocksource_allow_sealed_boot``), and sign or seal again
          before you reboot the host yourself.
        - One ``record.json`` replaces ``switch.json``, ``undone.json``, ``clocksource.json``,
          ``pending.json`` and ``fallback.json`` at a host's next change, which also
          updates its guard. Earlier releases cannot read it, so upgrade every controller
          of a fleet together. A script that read those files should read the facts.
        - The code ``connection_lost`` is gone. The host finishes the step by itself,
          and the result is ``failed`` with ``unreachable``. Run the playbook again.
        - The codes ``menu_would_lose_arguments``, ``menu_would_change_kernel``, ``kernel_missing``,
          ``generator_missing`` and ``generator_failed`` are no longer returned, since
          those hosts are now edited. Delete conditions that test for them.
        - The modules ``clocksource_pending``, ``clocksource_record`` and ``clocksource_fallback``
          are gone, since a record that is written behind the engine's back can disarm
          a host. Delete their tasks. The facts ``pending``, ``persisted`` and ``fallback``
          show the record, the role writes it, and ``clocksource_name=tsc`` clears
          a fallback once the TSC passes its test.
        - The warp test leaves alone the CPUs that ``taskset`` or ``CPUAffinity=``
          keeps from it. To move such a host to tsc, set ``include_isolated`` in ``clocksource_warp_test``.
        - While KVM guests run on a host, only a proved warp takes it off tsc, since
          their reads would stay slow. A named switch or an undo is refused as ``runs_guests``.
          Move the guests first.
        - With ``clocksource_audit_fail_on_slow`` or ``clocksource_audit_fail_on_wrong``,
          an audit in which no host gave facts exits with 2. Leave them out for a
          run that may reach no host.
        - '``auto`` no longer leaves a clocksource that you named or persisted, and
          refuses as ``needs_named_source``. Name the new one, or undo first.'
        - '``clocksource_guard`` is ``auto`` by default. A host with the ``tsc=reliable``
          of an earlier release gets the guard at its next run with ``clocksource_persist``.
          To decline, set ``clocksource_guard=false``. The role then removes that
          argument, unless you also set ``clocksource_tsc_reliable=true``.'
        - '``regenerate_required`` is true only for an image that has no menu. A task
          that is conditional on it needs no change.'
        - '``timekeeping-guard.service`` replaces ``timekeeping-guard.timer`` at a
          host''s next run that may change it. Name the service in your scripts. A
          single round of ``timekeeping guard`` keeps no state, and prints nothing
          on a healthy host. ``clocksource_tool`` refuses to remove the file that
          a guard runs, so remove the guard first.'
      bugfixes:
        - A ``grubenv`` that GRUB cannot read, a redirect to another menu, rEFInd,
          a network boot, a staged bootc update and an entry without options no longer
          end in a false success.
        - A clock that runs at the wrong rate, or is ahead or behind, is no longer
          called right.
        - A fallback never returns to a TSC that was proved wrong because another
          clocksource's test was inconclusive. If every clocksource is wrong, the
          fault is recorded and our ``tsc=reliable`` is removed.
        - A full disk, a read-only ``/var``, a user's lock or a dead controller no
          longer stops the guard's fallback.
        - A guard whose script is missing no longer counts as working, and a busy
          host no longer turns a warp into ``unknown``.
        - A host that is off a TSC whose rate is wrong is not advised to return to
          it.
        - A host that was lost in its reboot is no longer shown as awaiting one, and
          a host that failed after its change counts as changed.
        - A host with isolated CPUs can be ``ok``, by the CPUs that are not reserved.
        - A huge file as the plan, or as a saved ``proc/cmdline``, is refused by name.
        - A hypervisor that slews, or a wrong rate that chrony corrects, no longer
          takes a host off tsc.
        - A merged report shows the date of older facts. The filters ``reboot`` and
          ``changed`` list the hosts that they name.
        - A rescue entry that says ``$kernelopts``, and an image with no kernel yet,
          are no longer refused.
        - After a fallback, the boot service keeps later boots off tsc, and ``revert``
          removes all that was installed. With ``clocksource_persist`` and ``clocksource_reboot``,
          a fallback switches at once.
        - An edit no longer changes ``root=``, or switches on an argument that was
          waiting in the defaults. If 1.0.0 or 1.1.0 did that to a host, an undo does
          not repair it. Check the host's default entry.
        - If ostree changes anything but the arguments, the saved entries are put
          back and the task fails.
        - Steps in this boot's log are a warning on a running host, and no longer
          make it wrong until its reboot.
        - The audit no longer calls a host ``fixable`` that the role would refuse
          as ``no_proof``.
        - The guard's switch at boot leaves a persisted clocksource alone.
        - Two merges into one report at once keep every host. A file of your own in
          ``by-cause/`` stays, and a report keeps its group.
        - Under ``delegate_to``, a host whose Python is too old for Ansible is audited
          with its own interpreter.
        - Undone arguments no longer return with the next kernel by way of ``/proc/cmdline``.
        - Warnings are printed with ``display_ok_hosts = false`` too.
        - '``clocksource_persist`` with ``clocksource_tsc_reliable=true`` writes both
          arguments on a host that is already on tsc.'
        - '``clocksource_tsc_reliable=auto`` removes the ``tsc=reliable`` that 1.0.0
          wrote on a CPU with ``tsc_adjust``.'
        - clocksource_facts, clocksource_info - no longer advise a boot argument that
          the kernel is too old for, and report one as ``boot_arg_ignored``.
        - clocksource_info, ``timekeeping explain`` - no longer answer ``fast`` for
          two hosts in one file, an event pasted above its boot, a gap between rotated
          logs, or a supportconfig's oldest boot. An excerpt that could hide a later
          switch, such as a healthy ``dmesg | grep -i tsc``, is now ``unknown``.
        - clocksource_info, ``timekeeping explain`` - no longer claim that a hypervisor
          offers no good clock when only the list of clocksources is missing.
      major_changes:
        - Add ``timekeeping compare`` and the module ``clocksource_compare``, which
          measure what a fix gains your own command.
        - Add ``timekeeping fix`` and ``timekeeping undo``, for a host that Ansible
          does not manage.
        - Add an image and a DaemonSet for Kubernetes nodes, in ``deploy/``, and ``timekeeping
          guard --listen``.
        - The guard is a service that checks every 5 s, and notices a pause, a migration
          or a resume. The role and ``fix`` install it where they move onto, or persist,
          a TSC that no kernel watchdog will check.
        - 'The time has three verdicts, ``correctness.order``, ``rate`` and ``offset``,
          each with its evidence, in the terminal, the CSV, the metrics and the dashboard.
          ``ok`` needs all three, so some hosts go from ``ok`` to ``unknown``: only
          their order had been shown. The checks now measure the rate, usually for
          2 s, unless chrony shows it.'
        - The whole change runs on the host, in one engine for the role, the tool
          and the guard. A switch with persist takes one module run. Two controllers
          may meet on one host.
        - '``kernel_args`` and the role change only the arguments that were asked
          for. They edit GRUB''s menu and Proxmox''s partitions in place, and never
          run ``grub-mkconfig`` or ``proxmox-boot-tool``. Edits by 1.0.0 and 1.1.0
          are undone the same way.'
      minor_changes:
        - A merge takes what ``timekeeping check --json`` prints, which has the new
          key ``name``. In a pod, the advice names the node, as does the fact ``platform.node``.
        - A plan's command names the plan by its content, and a plan that has changed
          is refused. Carry out a plan of 1.1.0, or copy it elsewhere, before the
          next run in its directory.
        - A run keeps the report that it replaces in ``history/``, with the last 30
          runs, every plan and each host's last audit. The report's own path as a
          baseline means each host's last audit.
        - A stopped rollout says how to continue, and gives one command that undoes
          the hosts that changed.
        - Add ``clocksource_max_offset`` (``max_offset``, ``--max-offset``), the findings
          ``clock_offset_wrong``, ``no_time_daemon`` and ``tsc_rate_wrong``, and the
          fact ``platform.runs_guests``.
        - Add the action groups ``all`` and ``native``, and the tags ``timekeeping``
          and ``timekeeping_PLAYBOOK``.
        - Add the alerts ``ClockOffsetWrong`` and ``ClockRateCorrected``. Load the
          new rules before you update the guards, or an offset raises the critical
          ``ClockTimeWrong``.
        - Add the finding ``guard_silent``, the alert ``ClockOrderUnknown``, ``timekeeping
          guard --every``, and metrics of the guard's interruptions. Its metrics go
          to the host's node_exporter unless ``clocksource_guard_metrics`` is empty.
        - The page begins with the leading cause and its command. A rollout's cards
          and summary have warnings, wrong time and hooks.
        - The report counts, shows and filters right, wrong and unknown time. It has
          the new keys ``run`` and ``summary.time_unknown``, and the new kind of change
          ``became_unknown``.
        - The tool's advice names the tool's own commands.
        - '``clocksource_audit_callers`` counts on fast hosts too, and the report
          lists the programs that bypass the vDSO. A denial by SELinux has the code
          ``denied_by_selinux``.'
        - clocksource_facts, clocksource_info - a TSC that the log marks unstable
          gives the advice even where the speed is ``unknown``. The advice was ``unproven``
          there.
        - clocksource_facts, clocksource_info - add ``tsc.demotion_cause``, tell a
          stall from a fault in the older wording of the watchdog, and name a resume
          or a stalled CPU as the trigger.
        - clocksource_info, ``timekeeping explain`` - count what the kernel, chronyd
          and ntpd logged about the rate, the offset and steps. The findings ``clock_offset_wrong``
          and ``clock_corrected`` and the action ``synchronize`` are new.
        - clocksource_info, ``timekeeping explain`` - read pasted commands (the clocksource
          files, ``/proc/cmdline``, ``chronyc tracking`` and ``timedatectl``), lines
          with any shared prefix, and a folder or archive with its logs at the top.
        - clocksource_info, ``timekeeping explain`` - with too little evidence, give
          one shell line whose output settles it, as ``advice.command``.
      release_summary: One engine on the host makes every change, and the time is
        called right only if its order, rate and offset were each shown. Read the
        porting guide, and upgrade all controllers of a fleet together.
      security_fixes:
        - Only root can read ``/var/lib/timekeeping/kernel_args.json``, since it copies
          command lines. An existing record gets that mode at the next edit, even
          one that changes nothing else.
        - The diffs of ``--diff`` spell out control characters.
        - The values of boot arguments, such as ``rd.iscsi.password=``, no longer
          reach diffs, messages, log lines or reports. Only those that bear on time
          stay, and ``kernel_args`` still shows whole lines. An older report is cleaned
          when it is merged or replaced. Change any password that was in a report
          which you have shared.
    release_date: '2026-12-30'
  3.0.0:
    changes:
      breaking_changes:
        - A fallback now stands until a person clears it. ``clocksource_name=tsc``
          no longer does that, and such a run ends as ``unchanged`` with the code
          ``tsc_fallback``. After a repair, run once with ``-e clocksource_clear_fallback=true``,
          or ``timekeeping fix --clear-fallback``.
        - A host can have two entries in ``changes`` of ``report.json``, and count
          for two ``causes`` of the summary, one for its time and one for its reads.
          Count distinct hosts where you counted entries. ``became_right`` now includes
          time that was unknown.
        - A move to a TSC that the kernel is known not to watch is refused where no
          guard can be installed, as without systemd or with a read-only ``/etc``.
          Set ``clocksource_guard=false`` to make it all the same.
        - A rollout exits with 2 if a host that is opted out has an unverified change,
          since that host may still be drained. Run once with the host included, to
          verify the change or roll it back.
        - An approved plan covers the boot arguments that bear on time, and the files
          that get them. A host whose other arguments have changed since the plan
          is no longer left alone.
        - An audit, and ``clocksource_report`` outside a rollout, compares each host
          with its last audit in the report's directory by default. Set ``clocksource_report_baseline``
          (``baseline``) to an empty value to turn that off.
        - In ``clocksource_result`` and in reports, the diff of a boot file has the
          file's arguments that bear on time and the number of the others, in place
          of its text, and it has no ``digest``. For the whole text, run ``kernel_args``
          with ``--check --diff``.
        - Make a new plan after the upgrade. Under a plan of 2.0.0, a host whose boot
          files or guard it would change may be left alone as ``changed_since_plan``.
          Once a later run has cleaned that plan in the history, its command is refused.
        - Muting one of a host's causes no longer hides its other one from ``clocksource_audit_fail_on_wrong``
          and ``clocksource_audit_fail_on_slow``. Mute both codes to keep the host
          out of both.
        - The fact ``boot_args`` shows a value that is no plain name or number as
          ``<hidden>``. Of the dotted keys it lists only the kernel's own parameters
          of ``clocksource``. A quoted log line has ``<hidden>`` for any text that
          is not known to be about clocks.
        - The guard of a live switch now lasts until an undo, in ``/etc`` and ``/usr/local/bin``.
          Run the role once on each host that 2.0.0 switched. That replaces a guard
          in ``/run``, removes the metrics file that one has left in node_exporter's
          directory, and takes a host off a TSC that is on record as wrong. If you
          named that file in ``clocksource_guard_metrics`` and the host has rebooted
          since, delete it yourself.
        - The role no longer defines ``clocksource_guard_interval``, ``_action``,
          ``_switch``, ``_metrics`` or ``clocksource_max_offset``. One that you set
          is applied, and one that you leave out keeps the installed guard's value,
          also with ``clocksource_guard=true``. To reset one, set it.
        - clocksource_facts - ``ignore_pending`` is gone. Leave it out.
        - clocksource_guard - it refuses to remove the guard, or to make it only report,
          while the role's ``tsc=reliable`` or ``tsc=nowatchdog`` is persisted. Use
          the role with ``clocksource_state=absent``, or take the argument out first.
        - clocksource_switch - ``across_reboots`` and ``undone_this_boot`` are gone,
          since they left the boot files as they were. Use the role with ``clocksource_state=absent``.
        - clocksource_switch - it refuses a clocksource that was proved wrong, and
          the role's ``auto`` no longer overrides one that it named.
        - kernel_args, clocksource role - the entries of snapshots and of other systems
          are no longer edited. Those are entry files with another root or from boom,
          and lines of a script in ``/etc/grub.d`` that does not take its arguments
          from the defaults. Where one is the default the task is refused, so make
          this system's entry the default or edit that one by hand. An undo still
          restores those that an earlier release edited.
      bugfixes:
        - A ``chronyc`` or ``journalctl`` that hangs leaves no process behind, and
          ``systemctl`` has a time limit.
        - A ``clocksource_tsc_reliable=true`` that has no effect now says why.
        - A demotion on an interval of microseconds, as from kernel 7.1, and a skew
          below 1 ms on many sockets, are false alarms. Where any boot measured a
          wrong frequency, the advice no longer turns the watchdog off. ``tsc=watchdog``
          counts from 7.1.
        - A fault that a bad RTC gave to every clocksource is dropped from the record.
        - A paste of 128 KiB or more could give a wrong command line or clocksource,
          from a line that was read only in part.
        - A full temporary directory ends ``timekeeping explain -`` with the code
          ``no_space``, in place of ``os_error``.
        - A guard that only reported for lack of native code is armed once that is
          allowed.
        - A healthy host under systemd-timesyncd is no longer ``unknown`` shortly
          before each poll.
        - A hook that fails after a reboot no longer takes back an earlier, verified
          change.
        - A host no longer returns to a TSC that was proved wrong, whether by a reboot,
          a nightly run or an undo. An undo after a fallback keeps the boot service
          and asks for no reboot.
        - A merge dated a node's record by the node's own clock, so that a wrong clock
          was hidden or outranked its repair.
        - A page in ``history`` says that it is superseded, and its commands no longer
          act on the hosts of the newest run.
        - A result now describes the host as it is after a failed write, and a failed
          write no longer loses the undo record.
        - A round by hand on a Kubernetes node no longer disarms the acting pod.
        - A run on a host that has fallen back no longer fails.
        - A run that changes nothing no longer warns of a TSC that the kernel chose
          by itself.
        - A short pause of a guest around a tick of its RTC, as in a migration, is
          no longer taken for a wrong rate.
        - A slow host whose clock was also set wrong replaced the fix for its whole
          group with an audit, and the report never said how to set the clock.
        - A stopped rollout no longer advises opting out a host whose change is unverified.
        - An RTC that drifts no longer moves a healthy host through its clocksources,
          nor keeps a TSC that warps in use. ``chronyd -x`` no longer counts as correcting
          a wrong rate.
        - No clock is its own witness any more, so on these hosts the offset, and
          with it the time, goes from ``ok`` to ``unknown``, unless a PTP clock or
          a synchronized controller shows it. They are guests whose only reference
          is their RTC, hosts under phc2sys, ptp4l, sfptpd, openntpd or an ntpd that
          ``ntpq`` cannot ask, and hosts whose daemon is not chronyd while the kernel's
          status is unsynchronized.
        - Pruning the history emptied the target of a symbolic link, and deleted a
          user's own lists in ``by-cause``.
        - The commands in a report keep the run's user, key, hooks and batches. An
          undo switched hosts without draining them.
        - The guard outlives the removal of Python's library also after a fallback.
        - The guard reads a slow RTC once a minute, and takes no step of the RTC by
          one second for a pause.
        - The guard says why it leaves the switch at boot to somebody else.
        - The guard starts again when the directory of its record or its metrics is
          replaced.
        - The guard writes the record of a fallback as soon as a full disk or a damaged
          record has been repaired.
        - The guard's server refuses a request of over 8 KiB, which could take a pod
          past its memory limit.
        - The options in ``clocksource_warp_test`` now apply to the assessment too,
          so a skew on an isolated CPU is found.
        - The report counts a host that was rebooted and then rolled back, and says
          that it needs one more reboot. It no longer lists the actions of a failed
          or rolled-back change as if they were in place.
        - The report of an interrupted rollout says how to continue, and a plan for
          a fallback shows the warp test that failed.
        - '``ClockGuardSilent`` fires for a pod that hangs. Copy ``clocksource.rules.yml``
          to Prometheus again.'
        - '``auto`` no longer writes ``tsc=reliable`` beside reserved CPUs, which
          the guard does not test. One that is there stays, with a warning. ``clocksource_tsc_reliable=false``
          takes it out.'
        - '``boot_repair_disabled`` no longer advises removing a ``tsc=reliable``
          that this collection, TuneD or EKS has set, nor one on a single socket.'
        - chrony's residual frequency counts towards the error of its rate, so a rate
          that it has not yet learned is measured.
        - clocksource_compare, ``timekeeping compare`` - SIGQUIT restores the clocksource,
          ``nohup`` is respected, and the command ends even if the comparison is killed.
        - clocksource_compare, ``timekeeping compare`` - the figure is no longer taken
          from a colour code, from a part of a number such as ``4000,50``, or from
          the middle of a long output. ``12.1k`` is 12,100. Text that could mean two
          numbers, and a unit that changes between runs, end the comparison. The result
          shows how the first figure was read.
        - kernel_args - SUSE's recovery entries get only what the generator would
          give them, and EL8 gets no needless ``/etc/kernel/cmdline``.
        - kernel_args - an undo no longer brings back a removed argument that a template
          has since dropped too.
        - kernel_args - on an unknown distribution, the refusal no longer advises
          generating the menu, which breaks Photon's.
        - kernel_args, clocksource role - ``/etc/kernel/cmdline`` and ``/etc/default/grub``
          keep the order of their times, so ``grub2-mkconfig --update-bls-cmdline``
          still carries a template's new argument to the next kernel.
        - kernel_args, clocksource role - an undo also takes the arguments out of
          a newer kernel's entry after the defaults were reset and the task ran again.
          It reads every entry back, and names those that keep an argument. On a host
          that an earlier release reverted after such a history, look for the arguments
          in the default entry, and take them out with ``remove``.
        - kernel_args, clocksource role - an undo is no longer refused because the
          default entry, ``GRUB_ENABLE_BLSCFG`` or the bootloader has changed since
          the edit. An edit is no longer refused for ``GRUB_ENABLE_BLSCFG=true`` on
          EL7, or for a newline at the end of ``grubenv``.
        - kernel_args, clocksource role - on the Red Hat family, arguments no longer
          go into an empty ``GRUB_CMDLINE_LINUX``. After that, grubby overwrote ``GRUB_CMDLINE_LINUX_DEFAULT``,
          and the next menu lacked the host's own arguments, such as ``rd.lvm.lv=``.
          On a host where an earlier release put the only words into ``GRUB_CMDLINE_LINUX``,
          undo the edit and make it again, and check that ``/etc/default/grub`` still
          has the host's own arguments.
        - kernel_args, clocksource role - the default entry is found as GRUB finds
          it, with the firmware's entry counted, ``default=`` without ``set``, and
          ``load_env -f``. An image whose redirect contradicts its ``/etc/fstab``
          is refused. These edits succeeded, and never booted.
      minor_changes:
        - A change that an interrupted run left half made is rolled back, and the
          same run then plans afresh.
        - A damaged earlier report in the report's own directory is a warning, and
          no longer an error.
        - A guard of a later release is left in place, with a warning.
        - A guard that cannot test the order, or cannot record a fallback, says so
          in its log, its status and the finding ``guard_blind``. The metric ``timekeeping_guard_cpus_uncovered``
          is new.
        - Each alert has an entry in the runbook, which its annotation ``runbook``
          names.
        - 'The commands that the tool prints can be typed where they are read: after
          it was piped over ssh, from a clone, for a saved host, in a pod and in the
          guard''s log. A fix ends by saying how to undo it.'
        - The facts have ``tsc.watched_by``, ``guard.version``, ``advice.settings``
          and ``advice.also``.
        - The guard looks at every CPU in every round, and so meets a skew of 1 ms
          within one. The test for smaller skews now takes 4 CPUs a round in place
          of 8. A round costs a fraction of the CPU time that it did. Run the role
          once to update each guard.
        - The guard runs in a control group at the top, with a high CPU weight. It
          may write to ``/run`` and no longer has ``NoNewPrivileges``, so that it
          reaches a chronyd with ``cmdport 0``, and causes no SELinux denial.
        - The new finding ``time_daemon_unsynchronized`` says why chronyd, ntpd, ntpsec
          or systemd-timesyncd keeps no time, on a running host and in a paste. Its
          cause is ``correctness.daemon_fault``, its metric ``timekeeping_daemon_unsynchronized``,
          and its alert ``ClockDaemonUnsynchronized``. A fast host with this finding
          has the action ``synchronize``.
        - The page has links to its sections and to the earlier report, finds hosts
          by the name of a process, and ranks the hosts of a selected service by that
          service's cores. A plan shows refusals and reboots first, and each shared
          diff once.
        - The page, the summary and the CSV count hosts by who watches their TSC,
          and guards by version and action. The CSV gains ``also_cause``, ``also_action``,
          ``watched_by``, ``guard_version`` and ``guard_action``, ahead of the ``var.NAME``
          columns.
        - The script ``scripts/build`` also writes the tool as one file.
        - The statistic ``clocksource_summary`` has a plan's path and its command,
          under ``plan``.
        - The tool and the audit of one host print the cause and the next step first.
          ``explain`` says what it understood, and also reads ``uname -a``, ``ntpq
          -p``, ``chronyc sources``, ``timedatectl show-timesync`` and an output that
          is written as a comment.
      release_summary: "To upgrade:\n\n1. Check the breaking changes below against\
        \ your playbooks. Where a play names ``tsc`` to end a fallback, set\n   ``clocksource_clear_fallback``\
        \ for that one run.\n2. Make new plans in place of those that 2.0.0 made.\n\
        3. Run the role once, with your usual variables, on each host that it has\
        \ changed. That updates the guard, and takes a\n   host off a TSC that is\
        \ on record as wrong. On Kubernetes, build the image again.\n4. Copy ``clocksource.rules.yml``\
        \ to Prometheus again.\n5. Change the passwords that the security fixes below\
        \ name.\n\nA host now stays off a TSC that was proved wrong until a person\
        \ clears it. The guard looks at every CPU in every round, the\ndiagnosis says\
        \ why a time daemon keeps no time, boot edits last through other tools' work,\
        \ and an audit shows what has\nchanged since the last one.\n"
      security_fixes:
        - Only the boot arguments that bear on time now leave a host through the facts,
          the role, the playbooks, the tool and the guard. Release 2.0.0 hid the value
          of ``key=value``, and so still showed, in diffs, plans, refusals and log
          lines, a bare word, ``--token X``, ``--password=X`` (also after ``--``),
          a key with other characters such as ``slot[0]=X``, the keys ``kargs=``,
          ``kernelopts=``, ``timekeeping_*=``, ``clocksource_*=`` and ``GRUB_CMDLINE_*=``,
          dotted keys that start with ``clock.``, ``tsc.``, ``hpet.``, ``vdso.`` or
          ``clocksource.``, and the comments and titles of boot files. **Change every
          password or token that stands in one of those forms** on the kernel command
          line or in the boot files of a host whose plan, report or Ansible log has
          left your control. Releases 1.0.0 and 1.1.0 showed every argument. ``kernel_args``,
          in a task of your own, still shows whole lines.
        - Stored reports are cleaned by the same rule. The first run that writes to
          a report directory writes anew the report at its top and those in its ``history``.
          Copies elsewhere, and Ansible's logs, are not reached, so delete them.
        - The role no longer reads the host's ssh key or systemd's random seed.
    fragments:
      - boot.yml
      - engine.yml
      - guard.yml
      - on_call.yml
      - release.yml
      - report.yml
      - time.yml
    release_date: '2027-01-01'
