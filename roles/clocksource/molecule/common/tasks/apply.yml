---
# Runs the role, and sets `before` and `after`: the guest as seen without the collection.
- name: Look at the guest before
  ansible.builtin.import_tasks: observe.yml
  vars:
    observe_as: before

- name: Run the role
  ansible.builtin.include_role:
    name: timekeeping.linux.clocksource
  vars:
    clocksource_warp_test: {duration: 30}  # another guest may share the CPUs

- name: Look at the guest after
  ansible.builtin.import_tasks: observe.yml
  vars:
    observe_as: after

- name: Show the evidence
  ansible.builtin.debug:
    msg:
      result: "{{ clocksource_result }}"
      guest: "{{ after }}"
