---
security_fixes:
  - >-
    Only the boot arguments that bear on time now leave a host through the facts, the role, the playbooks, the tool and the guard.
    Release 2.0.0 hid the value of ``key=value``, and so still showed, in diffs, plans, refusals and log lines, a bare word,
    ``--token X``, ``--password=X`` (also after ``--``), a key with other characters such as ``slot[0]=X``, the keys ``kargs=``,
    ``kernelopts=``, ``timekeeping_*=``, ``clocksource_*=`` and ``GRUB_CMDLINE_*=``, dotted keys that start with ``clock.``, ``tsc.``,
    ``hpet.``, ``vdso.`` or ``clocksource.``, and the comments and titles of boot files.
    **Change every password or token that stands in one of those forms** on the kernel command line or in the boot files of a host
    whose plan, report or Ansible log has left your control. Releases 1.0.0 and 1.1.0 showed every argument.
    ``kernel_args``, in a task of your own, still shows whole lines.
  - >-
    Stored reports are cleaned by the same rule. The first run that writes to a report directory writes anew the report at its
    top and those in its ``history``. Copies elsewhere, and Ansible's logs, are not reached, so delete them.
  - The role no longer reads the host's ssh key or systemd's random seed.
breaking_changes:
  - >-
    In ``clocksource_result`` and in reports, the diff of a boot file has the file's arguments that bear on time and the number of
    the others, in place of its text, and it has no ``digest``. For the whole text, run ``kernel_args`` with ``--check --diff``.
  - >-
    Make a new plan after the upgrade. Under a plan of 2.0.0, a host whose boot files it would edit is left alone as
    ``changed_since_plan``. Once a later run has cleaned that plan in the history, its command is refused.
  - >-
    An approved plan covers the boot arguments that bear on time, and the files that get them. A host whose other arguments have
    changed since the plan is no longer left alone.
  - >-
    kernel_args, clocksource role - the entries of snapshots and of other systems are no longer edited. Those are entry files
    with another root or from boom, and lines of a script in ``/etc/grub.d`` that does not take its arguments from the defaults.
    Where one is the default the task is refused, so make this system's entry the default or edit that one by hand. An undo
    still restores those that an earlier release edited.
  - >-
    The fact ``boot_args`` shows a value that is no plain name or number as ``<hidden>``. Of the dotted keys it lists only the
    kernel's own parameters of ``clocksource``. A quoted log line has ``<hidden>`` for any text that is not known to be about clocks.
bugfixes:
  - >-
    kernel_args, clocksource role - on the Red Hat family, arguments no longer go into an empty ``GRUB_CMDLINE_LINUX``. After that,
    grubby overwrote ``GRUB_CMDLINE_LINUX_DEFAULT``, and the next menu lacked the host's own arguments, such as ``rd.lvm.lv=``.
    On a host where an earlier release put the only words into ``GRUB_CMDLINE_LINUX``, undo the edit and make it again, and check
    that ``/etc/default/grub`` still has the host's own arguments.
  - >-
    kernel_args, clocksource role - an undo also takes the arguments out of a newer kernel's entry after the defaults were reset and
    the task ran again. It reads every entry back, and names those that keep an argument. On a host that an earlier release
    reverted after such a history, look for the arguments in the default entry, and take them out with ``remove``.
  - >-
    kernel_args, clocksource role - ``/etc/kernel/cmdline`` and ``/etc/default/grub`` keep the order of their times, so
    ``grub2-mkconfig --update-bls-cmdline`` still carries a template's new argument to the next kernel.
  - >-
    kernel_args, clocksource role - the default entry is found as GRUB finds it, with the firmware's entry counted, ``default=``
    without ``set``, and ``load_env -f``. An image whose redirect contradicts its ``/etc/fstab`` is refused. These edits succeeded,
    and never booted.
  - >-
    kernel_args, clocksource role - an undo is no longer refused because the default entry, ``GRUB_ENABLE_BLSCFG`` or the bootloader has
    changed since the edit. An edit is no longer refused for ``GRUB_ENABLE_BLSCFG=true`` on EL7, or for a newline at the end of ``grubenv``.
  - kernel_args - an undo no longer brings back a removed argument that a template has since dropped too.
  - kernel_args - SUSE's recovery entries get only what the generator would give them, and EL8 gets no needless ``/etc/kernel/cmdline``.
  - kernel_args - on an unknown distribution, the refusal no longer advises generating the menu, which breaks Photon's.
