"""CPU lists, and the choice of CPUs for the warp test."""

import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.cpus import (
    format_cpu_list,
    online_cpus,
    parse_cpu_list,
    reserved_cpus,
    select_cpus,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root

ONLINE = {0, 1, 2, 3, 8}


def host(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return Root(str(directory))


def test_a_list_is_written_as_the_kernel_writes_it():
    assert format_cpu_list({8, 0, 1, 2, 10, 11}) == "0-2,8,10-11"


def test_any_set_survives_a_round_trip():
    chance = random.Random(1)
    for __ in range(200):
        cpus = set(chance.sample(range(40), chance.randint(1, 40)))
        assert parse_cpu_list(format_cpu_list(cpus)) == cpus


@pytest.mark.parametrize(
    ("spared", "requested", "chosen", "left_out"),
    [
        (set(), None, [0, 1, 2, 3, 8], {}),
        ({2, 3, 9}, None, [0, 1, 8], {2: "reserved", 3: "reserved"}),
        (set(), [0, "2-3", 0], [0, 2, 3], {1: "not_chosen", 8: "not_chosen"}),
        ({1, 8}, ["0-3"], [0, 2, 3], {1: "reserved", 8: "reserved"}),
    ],
)
def test_selection(spared, requested, chosen, left_out):
    assert select_cpus(ONLINE, spared, requested) == (chosen, left_out)


@pytest.mark.parametrize("requested", [[], [-1], [4], ["3-1"], ["all"], [1.5], [True], [None], ["0-99999999"], [[0]]])
def test_a_bad_request_names_the_online_cpus(requested):
    with pytest.raises(TimekeepingError, match="0-3,8") as error:
        select_cpus(ONLINE, set(), requested)
    assert error.value.code == "bad_option"


@pytest.mark.parametrize(
    ("isolated", "nohz_full", "expected"),
    [("\n", "          (null)\n", set()), ("2-3\n", "\n", {2, 3}), ("1\n", "4-5\n", {1, 4, 5})],
)
def test_both_kinds_of_isolation_count(tmp_path, isolated, nohz_full, expected):
    files = {"sys/devices/system/cpu/isolated": isolated, "sys/devices/system/cpu/nohz_full": nohz_full}
    assert reserved_cpus(host(tmp_path, files)) == expected


def test_without_sysfs_proc_names_the_online_cpus(tmp_path):
    assert online_cpus(host(tmp_path, {"proc/stat": "cpu  9 9\ncpu0 4 4\ncpu2 5 5\nintr 7\n"})) == {0, 2}
