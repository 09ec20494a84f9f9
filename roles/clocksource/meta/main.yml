---
galaxy_info:
  author: The timekeeping.linux maintainers
  description: Move a host to a fast clocksource, only after proving that it is safe.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
      versions: [all]
allow_duplicates: true
dependencies: []
