---
namespace: timekeeping
name: linux
version: 3.0.0
readme: README.md
authors:
  - The timekeeping.linux maintainers
description: Find Linux hosts with slow clock reads or wrong time, prove the TSC safe, and fix the clocksource.
license:
  - GPL-3.0-or-later
tags: [linux, infrastructure, monitoring, performance, clocksource, vdso, tsc, grub]
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - clock-report
  - pyproject.toml
  - roles/clocksource/molecule
  - scripts
  - tests
