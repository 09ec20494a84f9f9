---
- name: Persist, and undo
  hosts: all
  gather_facts: false
  vars:
    clocksource_name: tsc
    clocksource_persist: true
    clocksource_reboot: true
    wanted: [clocksource=tsc, tsc=reliable]
  tasks:
    - name: Boot on hpet
      ansible.builtin.import_tasks: ../common/tasks/boot_with.yml
      vars:
        boot_arguments: clocksource=hpet

    - name: Apply the role in check mode
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      check_mode: true

    - name: It foretold a change and made none
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - after == original

    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: Trace the calls
      ansible.builtin.import_tasks: ../common/tasks/strace.yml

    - name: The host came back fast, with only those arguments changed
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - clocksource_result.after.verdict == 'fast'
          - not clocksource_result.reboot_required
          - after.boot_id != before.boot_id
          - after.current == 'tsc'
          - strace_paths.CLOCK_MONOTONIC == 'vdso'
          - wanted is subset(after.running_arguments)
          - after.running_arguments | reject('in', wanted) | list
            == original.running_arguments | reject('eq', 'clocksource=hpet') | list

    - name: Run the kernel package's hooks, as installing one does
      ansible.builtin.raw: echo >/boot/grub/grub.cfg && dpkg-reconfigure -f noninteractive linux-image-$(uname -r)
      changed_when: true

    - name: Apply the role again
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: The new menu has the arguments, so the role had nothing to do
      ansible.builtin.assert:
        that:
          - before.menu_arguments == before.running_arguments
          - clocksource_result.outcome == 'unchanged'
          - after == before

    - name: Undo
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_state: absent

    - name: The host rebooted, and is as it was
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - not clocksource_result.reboot_required
          - after.boot_id != before.boot_id
          - after.running_arguments == original.running_arguments
          - after.boot_files == original.boot_files
          - after.current == 'hpet'
          - after.records == []
