---
# Sets `original`: the guest as it came up with `boot_arguments`.
- name: Add to the kernel's arguments, as an administrator would
  ansible.builtin.raw: sed -i 's/"quiet"/"quiet {{ boot_arguments }}"/' /etc/default/grub && update-grub
  changed_when: true

- name: Reboot
  ansible.builtin.import_tasks: reboot.yml

- name: Look at the guest
  ansible.builtin.import_tasks: observe.yml
  vars:
    observe_as: original

- name: The kernel got them
  ansible.builtin.assert:
    that: boot_arguments.split() is subset(original.running_arguments)
