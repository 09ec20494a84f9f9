"""Drives the role's engine on a simulated host as the role's tasks do, without Ansible."""

import functools
import json

from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.host import ManagedHost
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.run import Engine, Next, RunState
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.settings import Settings

from tests.support.simulator.modules import run_module

HOOKS = {"before_reboot": "drain.yml", "after_reboot": "undrain.yml"}
CHANGE_HOOKS = {"before_change": "drain.yml", "after_change": "undrain.yml"}


def engine_for(host, call=None, check_mode=False, soaks=False, approval=None, **settings):
    call = call or functools.partial(run_module, host)

    def run(name, options, previews):
        return json.loads(json.dumps(call(name, options, previews or check_mode)))

    return Engine(ManagedHost(run, Settings(**settings)), check_mode, soaks, approval=approval)


def plan(host, **settings):
    return engine_for(host, **settings).plan()


def run_role(host, call=None, **settings):
    """`clocksource_result`. `call` stands between the engine and the host, for the reboot and the hooks too."""
    call = call or functools.partial(run_module, host)
    engine = engine_for(host, call, **settings)

    def between_tasks(state):
        return RunState.load(json.loads(json.dumps(state.stored())))

    def hook_fails(name, drained):
        return call("simulated_hook", {"drained": drained}, False).get("unreachable") if settings.get(name) else False

    state = between_tasks(engine.carry_out(engine.plan()))
    if state.next == Next.BEFORE_CHANGE and hook_fails("before_change", True):
        state = engine.after_hook_failed(state, {"msg": "No route to the cluster."})
    if state.next == Next.BEFORE_CHANGE:
        state = between_tasks(engine.after_preparation(state))
    if state.next == Next.REBOOT and hook_fails("before_reboot", True):
        state = engine.after_hook_failed(state, {"msg": "No route to the cluster."})
    if state.next == Next.REBOOT:
        state = between_tasks(engine.after_reboot(state, call("simulated_reboot", {}, False)))
    if state.next == Next.UNDRAIN and hook_fails("after_reboot", False):
        state = engine.after_hook_failed(state, {"msg": "No route to the cluster."})
    if state.next == Next.UNDRAIN:
        state = between_tasks(engine.after_undrain(state))
    if state.next == Next.AFTER_CHANGE and hook_fails("after_change", False):
        state = engine.after_hook_failed(state, {"msg": "The service does not answer."})
    if state.next == Next.AFTER_CHANGE:
        state = between_tasks(engine.after_health_check(state))
    if state.next == Next.SOAK:
        state = engine.after_soak(state)
    return state.result_so_far.published()


def outcome(result):
    return f"{result['outcome']} {result['code']}"
