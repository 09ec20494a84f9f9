---
# A systemd unit keeps the source across reboots, and the bootloader is not touched.
platforms:
  - name: pinned
