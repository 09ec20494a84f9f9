"""The life of one simulated host, and what must hold after each thing that happens in it.

It judges the host by its files, its kernel and its next boot, and shares no rule with the product.
"""

import contextlib
import errno
import json
import re
from typing import NamedTuple

from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError

from tests.support.simulator.engine import run_role, run_tool
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.host import Killed
from tests.support.simulator.modules import UNREACHABLE, run_module
from tests.support.simulator.writes import copy_of, failing_from, killed_at, refusing

RECORD = "var/lib/timekeeping/record.json"
GUARD_UNITS = [f"{top}/systemd/system/timekeeping-guard.service" for top in ("etc", "run")]
EXPORTER = {"usr/bin/prometheus-node-exporter": "", "var/lib/prometheus/node-exporter/other.prom": ""}
METRICS = "var/lib/prometheus/node-exporter/timekeeping.prom"
BOOT_SERVICE = re.compile(r"timekeeping-clocksource|select-clocksource")
SAYS_UNWATCHED = re.compile(r"No kernel watchdog|Nobody watches|nothing falls back")


class Mishap(NamedTuple):
    """What goes wrong during one step."""

    kind: str = ""  # hook, kill, writes or full
    number: int = 0  # which hook fails, or the first write that does
    count: int = 1  # of the writes that fail
    place: str = ""  # the directory that is full

    @property
    def stops_writes(self):
        return self.kind in ("writes", "full")

    def during_step(self):
        if self.kind == "kill":
            return killed_at(self.number, takes_effect=self.count % 2)
        if self.kind == "writes":
            return failing_from(self.number, self.count)
        return refusing(self.place, number=errno.ENOSPC) if self.kind == "full" else contextlib.nullcontext()


NONE = Mishap()


class Life:
    def __init__(self, host, untouched):
        """`untouched` is the same host before any release changed it."""
        self.host = host
        self._first_files = lasting_files(untouched)
        self._first_source = host.current() if lasting_files(host) == self._first_files else None
        if host.record().switched_from or host.record().fallback:
            self._first_source = None
        self._proved = set(self._wrong_on_record())
        self._proof_lasts = bool(self._proved)  # it has reached the disk
        self._named = None  # by a person, during this boot
        self._we_switched_to_tsc = False  # during this boot
        self._guard = None
        self._inherited_guard = self._guard_files()

    # What happens to a host.

    def reboot(self):
        self.host.boot()
        self._after_boot()

    def skew(self, cpu=1):
        self.host.update(skewed=True, skewed_cpus=[cpu])

    def repair(self):
        self.host.update(skewed=False)

    def switch_by_hand(self, name):
        self.host.write_override(name)
        self._first_source = self._named = None
        self._we_switched_to_tsc = False

    def role(self, mishap=NONE, **settings):
        hooks = iter(range(9))

        def call(name, options, check_mode):
            if name == "simulated_hook" and mishap.kind == "hook" and next(hooks) == mishap.number:
                return dict(UNREACHABLE)
            return run_module(self.host, name, options, check_mode)

        return self._run(lambda: run_role(self.host, call, **settings), settings, mishap)

    def tool(self, mishap=NONE, **settings):
        """`timekeeping fix` or `undo`, with the options that match these settings."""
        flags = {"--clear-fallback": settings.get("clear_fallback")}
        if settings.get("state") == "absent":
            command = ["undo"]
        else:
            settings["runtime"] = True
            command = ["fix", "--name", settings.get("name", "auto")]
            flags |= {"--persist": settings.get("persist"), "--no-guard": settings.get("guard") is False}
        command += [flag for flag, is_set in flags.items() if is_set]
        return self._run(lambda: run_tool(self.host, *command, "--json")[1], settings, mishap)

    def module(self, module, **options):
        host, before, was_watched = self.host, self.host.current(), self._is_next_boot_watched()
        result = run_module(host, f"clocksource_{module}", options)
        self._require_proof_kept()
        if host.current() != before:
            assert not self._is_forbidden(host.current()), result
            self._we_switched_to_tsc = host.current() == "tsc" and "name" in options
            if self._we_switched_to_tsc and not is_watched(host):
                assert SAYS_UNWATCHED.search(json.dumps(result)), result
        if module == "switch" and not result.get("failed"):
            self._named = options.get("name", None if result["changed"] else self._named)
        if was_watched and self._has_our_tsc_reliable():
            assert self._is_next_boot_watched(), result
        if not result.get("failed"):
            assert run_module(host, f"clocksource_{module}", options)["changed"] is False
        return result

    def guard_round(self, mishap=NONE):
        """A round of the installed guard, if there is one."""
        host, installed = self.host, self.host.facts()["guard"]
        if not installed:
            return
        settings = {name: installed[name] for name in ("interval", "action", "switch")}
        settings["metrics"] = installed["metrics"] and str(host.directory / installed["metrics"][1:])
        if self._guard is None or self._guard[0] != settings:
            self._guard = settings, SimulatedGuard(host, **settings)
        before, has_ended = host.current(), False
        with mishap.during_step(), contextlib.suppress(TimekeepingError):
            self._guard[1].round()
            has_ended = True
        if mishap.kind == "kill":
            self._guard = None  # systemd starts another
        if host.current() != before:
            self._named, self._we_switched_to_tsc = None, False
        self._require_proof_kept()
        if not has_ended:
            return
        if installed["action"] == "fall_back":
            # A guard cannot write to /etc, and an earlier release's may have come without the boot service.
            self._require_off_wrong_sources(installed, in_next_boot=self._guard_files() != self._inherited_guard)
            assert not self._runs_skewed(tests_isolated=False), installed
        if installed["metrics"]:
            assert f'"{host.current()}"' in (host.directory / METRICS).read_text()
        if host.current() == "tsc" and "watched_by" in host.facts()["tsc"]:
            assert (host.facts()["tsc"]["watched_by"] in ("kernel", "guard")) == is_watched(host)

    # What must hold after a run of the role or the tool.

    def _run(self, run, settings, mishap):
        host, result = self.host, None
        before = Snapshot.of(host)
        had_proof = bool(self._proved)
        with mishap.during_step(), contextlib.suppress(Killed):
            result = run()
        if host.state["boots"] != before.boots:
            self._after_boot()
        if settings.get("clear_fallback") and not self._runs_skewed(includes_isolated(settings), on_any_source=True):
            self._proved = set()
        self._require_proof_kept()
        named_before = self._named
        if host.current() != before.source:
            self._named = None
            self._we_switched_to_tsc = host.current() == "tsc" and bool(result) and result["outcome"] == "changed"
        if settings.get("state") == "absent":
            self._named, self._we_switched_to_tsc = None, False
        if result is None:
            return None

        story = json.dumps(result, indent=1)
        self._require_true(result, before, settings, story)
        if mishap.kind == "hook" and not before.pending and not self._proved:
            assert host.facts()["persisted"] or not before.persisted or "state" in settings, story
        if mishap.stops_writes:
            return result
        if result["outcome"] in ("changed", "unchanged"):
            self._require_done(result, before, settings, story)
            if named_before and settings.get("name", "auto") == "auto" and "state" not in settings:
                assert host.current() == named_before or self._proved or before.pending or self._rebooted(before), story
            if settings.get("runtime") and settings.get("name") == host.current():
                self._named = host.current()
            # To repeat such a run would be to ask for the clearing of the fault that it has just recorded.
            is_new_request = settings.get("clear_fallback") and self._proved and not had_proof
            if not mishap.kind and not is_new_request:
                self._require_idempotent(run, result, story)
        elif before.has_fallen_back and not (mishap.kind or before.pending or settings.get("clear_fallback")):
            assert settings.get("name", "auto") not in ("auto", "tsc") or "state" in settings, story
        return result

    def _require_true(self, result, before, settings, story):
        host, now = self.host, Snapshot.of(self.host)
        assert result["after"]["current"] == host.current(), story
        assert result["pending"] == now.pending, story
        if result["outcome"] in ("unchanged", "refused") and not result["resumed"]:
            assert (now.source, now.files) == (before.source, before.files), story
        # Rolling an interrupted change back restores what an earlier run had persisted.
        only_rolled_back = before.pending and result["outcome"] in ("refused", "rolled_back")
        if now.persisted and now.persisted != before.persisted and "state" not in settings and not only_rolled_back:
            assert result["undo"], story
        if result["outcome"] == "failed" and now.source != before.source and self._first_source and not self._proved:
            assert host.record().switched_from or now.persisted or now.pending, story

    def _require_done(self, result, before, settings, story):
        host, undoes = self.host, settings.get("state") == "absent"
        chooses = settings.get("runtime") or settings.get("persist")
        if settings.get("runtime") or undoes:
            self._require_off_wrong_sources(story)
        if undoes:
            self._require_first_state(result, story)
            return
        # Without native code there is no warp test, so nothing can prove a skew.
        if settings.get("runtime") and settings.get("native_code", True):
            assert not self._runs_skewed(includes_isolated(settings)), story
        said = " ".join([result["reason"], *result["warnings"]])
        persisted = host.facts()["persisted"]
        persists_tsc = bool(persisted) and persisted["target"] == "tsc"
        if chooses and not SAYS_UNWATCHED.search(said):
            assert is_watched(host) or not self._we_switched_to_tsc, story
            if persists_tsc or (self._we_switched_to_tsc and installed_guard(host)):
                assert self._is_next_boot_watched(), story
        is_ours = persists_tsc or host.record().switched_from or host.record().named or host.facts()["boot_service"]
        if result["outcome"] == "unchanged" and (not is_ours or settings.get("guard") is False):
            assert not SAYS_UNWATCHED.search(" ".join(result["warnings"])), story
        if not chooses and not settings.get("guard"):
            return
        if self._has_our_tsc_reliable() and "tsc=reliable" not in before.boot_line and isolated_cpus(host):
            assert settings.get("tsc_reliable") or before.pending, story
        if settings.get("tsc_reliable") and not self._proved and "tsc=reliable" not in host.boot_line:
            assert "tsc_reliable" in said or result["tsc_reliable"], story
        guard = host.facts()["guard"]
        if guard and settings.get("guard") is not False:
            assert guard["lasting"], story
            assert guard["native_code"] or settings.get("native_code") is False, story
            assert guard["interval"] == settings.get("guard_interval", guard["interval"]), story
            assert guard["action"] == settings.get("guard_action", guard["action"]) or not guard["native_code"], story
        if chooses:
            assert not host.root.exists(METRICS) or (guard and guard["metrics"]), story

    def _require_first_state(self, result, story):
        files = lasting_files(self.host)
        if self._proved:
            assert not result["reboot_required"], story
            files = {name: text for name, text in files.items() if name != RECORD and not BOOT_SERVICE.search(name)}
        elif self._first_source:
            assert self.host.current() == self._first_source, story
        assert files == self._first_files, story

    def _require_idempotent(self, run, first, story):
        before, again = Snapshot.of(self.host), run()
        # Asked again to clear a fallback, a run tests the TSC, and finds its fault before or after the switch.
        has_found_the_fault = again["outcome"] in ("refused", "rolled_back") and again["warp_test"]
        is_not_cleared = has_found_the_fault and first["code"] == "fell_back"
        assert again["outcome"] == "unchanged" or is_not_cleared, (story, json.dumps(again, indent=1))
        assert Snapshot.of(self.host) == before, story
        assert again["reboot_required"] == first["reboot_required"] or self._proved, story

    # What must hold of a source that was proved wrong.

    def _require_proof_kept(self):
        on_record = set(self._wrong_on_record())
        if on_record:
            self._first_source = None
        assert "tsc" in on_record or not self._proved, "The proof was forgotten, and nobody cleared it."
        self._proved = on_record
        self._proof_lasts = '"wrong"' in (self.host.root.text(RECORD) or "").partition('"pending"')[0]

    def _require_off_wrong_sources(self, story, in_next_boot=True):
        assert not self._is_forbidden(self.host.current()), story
        if self._proved and in_next_boot:
            assert not self._is_forbidden(self._next_boot().current()), story

    def _wrong_on_record(self):
        return (self.host.facts()["fallback"] or {}).get("wrong", [])

    def _is_forbidden(self, source):
        return source in self._proved and bool(set(self.host.state["listed"]) - self._proved)

    def _runs_skewed(self, tests_isolated, on_any_source=False):
        host, state = self.host, self.host.state
        is_seen = tests_isolated or not set(state["skewed_cpus"]) <= isolated_cpus(host)
        is_online = max(state["skewed_cpus"]) <= int(host.root.text("sys/devices/system/cpu/online")[-1])
        return state["skewed"] and is_seen and is_online and (on_any_source or host.current() == "tsc")

    def _guard_files(self):
        return [self.host.root.text(name) for name in (*GUARD_UNITS, "usr/local/bin/timekeeping")]

    def _has_our_tsc_reliable(self):
        return "tsc=reliable" in self.host.boot_line

    def _is_next_boot_watched(self):
        booted = self._next_boot()
        return booted.current() != "tsc" or is_watched(booted)

    def _next_boot(self):
        copy = copy_of(self.host, self.host.directory.with_name("next-boot"))
        copy.boot()
        return copy

    def _rebooted(self, before):
        return self.host.state["boots"] != before.boots

    def _after_boot(self):
        self._first_source = self._named = self._guard = None
        self._we_switched_to_tsc = False
        if not self._proof_lasts:
            self._proved = set()


class Snapshot(NamedTuple):
    source: str
    files: dict
    boot_line: str
    boots: int
    persisted: tuple
    pending: bool
    has_fallen_back: bool

    @classmethod
    def of(cls, host):
        record, source = host.record(), host.current()
        persisted = record.persisted and record.persisted[1:4]
        has_fallen_back = bool(record.fallback) and source not in record.fallback.wrong
        files, boots = lasting_files(host), host.state["boots"]
        return cls(source, files, host.boot_line, boots, persisted, bool(record.pending), has_fallen_back)


def lasting_files(host):
    files = {str(path.relative_to(host.directory)): content for path, content in host.files().items()}
    return {name: content for name, content in files.items() if not name.startswith(("run/", "sys/"))}


def includes_isolated(settings):
    return bool(settings.get("warp_test", {}).get("include_isolated"))


def isolated_cpus(host):
    return {2, 3} if host.root.text("sys/devices/system/cpu/isolated") else set()


def installed_guard(host):
    """Its command line."""
    units = filter(None, map(host.root.text, GUARD_UNITS))
    return next((re.search(r"(?m)^ExecStart=(.*)", unit)[1] for unit in units), "") if host.facts()["guard"] else ""


def is_watched(host):
    """By the kernel, or by a guard that can fall back and tests every CPU."""
    is_exempt = "tsc_adjust" in host.root.text("proc/cpuinfo") or "tsc=" in host.root.text("proc/cmdline")
    return not is_exempt or ("--action=fall_back" in installed_guard(host) and not isolated_cpus(host))
