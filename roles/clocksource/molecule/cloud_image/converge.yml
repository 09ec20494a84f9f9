---
- name: Persist under a drop-in
  hosts: all
  gather_facts: false
  vars:
    clocksource_name: tsc
    clocksource_persist: true
    wanted: [clocksource=tsc, tsc=reliable]
  tasks:
    - name: Add a drop-in that overwrites both variables
      ansible.builtin.copy:
        dest: /etc/default/grub.d/50-cloudimg-settings.cfg
        mode: "0644"
        content: |
          GRUB_CMDLINE_LINUX="console=ttyS0 maxcpus=1 norandmaps mitigations=off cryptomgr.notests"
          GRUB_CMDLINE_LINUX_DEFAULT="quiet consoleblank=0"

    - name: Generate the menu, then break the generator
      ansible.builtin.raw: update-grub && install /bin/false /etc/grub.d/99_broken
      changed_when: true

    - name: Look at the guest
      ansible.builtin.import_tasks: ../common/tasks/observe.yml
      vars:
        observe_as: original

    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: It waits for a reboot
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - clocksource_result.reboot_required
          - after.boot_id == before.boot_id
          - after.current == 'hpet'

    - name: Reboot
      ansible.builtin.import_tasks: ../common/tasks/reboot.yml

    - name: Undo, without a reboot
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_state: absent

    - name: The kernel had got the drop-in's arguments and ours, and the next will get the drop-in's alone
      ansible.builtin.assert:
        that:
          - (wanted + ['consoleblank=0']) is subset(before.running_arguments)
          - before.current == 'tsc'
          - after.current == 'hpet'
          - after.menu_arguments == original.menu_arguments
          - after.boot_files == original.boot_files
