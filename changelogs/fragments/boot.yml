---
major_changes:
  - >-
    ``kernel_args`` and the role change only the arguments that were asked for. They edit GRUB's menu and Proxmox's
    partitions in place, and never run ``grub-mkconfig`` or ``proxmox-boot-tool``. Edits by 1.0.0 and 1.1.0 are undone
    the same way.
breaking_changes:
  - >-
    An edit or an undo is refused as ``sealed_boot`` if a file that changes is signed, or if a disk key is sealed to PCR
    8, 9 or 12 of the TPM. It was a warning. Use ``clocksource_persist_method=service``; or set ``allow_sealed`` (in the
    role ``clocksource_allow_sealed_boot``), and sign or seal again before you reboot the host yourself.
  - >-
    A change that waits in ``/etc/default/grub`` no longer reaches the menu with ours. If a play relied on that, add a
    task that runs ``update-grub``.
  - >-
    The codes ``menu_would_lose_arguments``, ``menu_would_change_kernel``, ``kernel_missing``, ``generator_missing`` and
    ``generator_failed`` are no longer returned, since those hosts are now edited. Delete conditions that test for them.
  - >-
    ``regenerate_required`` is true only for an image that has no menu. A task that is conditional on it needs no change.
security_fixes:
  - >-
    Only root can read ``/var/lib/timekeeping/kernel_args.json``, since it copies command lines. An existing record gets
    that mode at the next edit, even one that changes nothing else.
bugfixes:
  - >-
    An edit no longer changes ``root=``, or switches on an argument that was waiting in the defaults. If 1.0.0 or 1.1.0
    did that to a host, an undo does not repair it. Check the host's default entry.
  - >-
    A ``grubenv`` that GRUB cannot read, a redirect to another menu, rEFInd, a network boot, a staged bootc update and an
    entry without options no longer end in a false success.
  - Undone arguments no longer return with the next kernel by way of ``/proc/cmdline``.
  - A rescue entry that says ``$kernelopts``, and an image with no kernel yet, are no longer refused.
  - If ostree changes anything but the arguments, the saved entries are put back and the task fails.
