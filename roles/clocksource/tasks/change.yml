---
- name: Start afresh, and count the host as failed until it proves itself well
  ansible.builtin.set_fact:
    clocksource_result: "{{ clocksource_result | timekeeping.linux._role('started') }}"
    __clocksource_switched: {}
    __clocksource_recorded: {}
    __clocksource_edited: {}
    __clocksource_installed: {}
    __clocksource_rebooted: {}
    __clocksource_clock_test: {}
    __clocksource_problem: {}

- name: Change and verify, or roll back
  block:
    - name: Switch the running clocksource
      timekeeping.linux.clocksource_switch:
        name: "{{ __clocksource_plan.steps.switch.name | default(omit) }}"
        revert: "{{ __clocksource_plan.steps.switch.revert | default(false) }}"
        across_reboots: "{{ __clocksource_plan.steps.switch.revert | default(false) }}"
        settle: "{{ __clocksource_settings.settle }}"
      register: __clocksource_switched
      when: __clocksource_plan.steps.switch is defined

    - name: Verify the switch
      ansible.builtin.include_tasks: verify.yml
      vars:
        __clocksource_stage: switched
      when: __clocksource_plan.verify_switch

    - name: Change what boots
      ansible.builtin.include_tasks: persist.yml
      when: __clocksource_plan.edits_boot

    - name: Reboot and verify
      ansible.builtin.include_tasks: reboot.yml
      when: __clocksource_plan.reboots and not __clocksource_plan.check_mode

    - name: Record the outcome
      ansible.builtin.set_fact:
        clocksource_result: "{{ __clocksource_plan | timekeeping.linux._role('completed', __clocksource_progress) }}"

  rescue:
    - name: Roll back
      ansible.builtin.import_tasks: roll_back.yml
