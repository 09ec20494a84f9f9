---
# The kernel's watchdog gives the TSC up just after the switch.
platforms:
  - name: unsteady
    clocksource: acpi_pm
