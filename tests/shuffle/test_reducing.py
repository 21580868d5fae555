"""reduce=, within and past memory=."""

import os
import random
import signal
import subprocess
import sys
import warnings
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import warpscript_if as ws

SHOWN = "2 ->LIST 1 SNAPSHOTN NULL 2 ->LIST"
KEYS = [
    "$key",
    "$key TOSTRING",
    "$key TODOUBLE",
    "[ $key 3 % 'é' $key 3 / ]",
    "{ 'a' $key 'b' 1 }",
    "$key ->BD",
    "$key 5 % 0 == <% NULL %> <% $key %> IFTE",
]
VALUES = [
    "$n",
    "'' 1 $n 40 % <% DROP 'text ' + %> FOR",
    "[ $n NULL { 'x' 0.5 } ]",
    "NEWGTS 1 $n 100 % <% NaN NaN NaN $n ADDVALUE %> FOR",
    "$n ->BD",
    "<% 1 %>",
]
needs_proc = pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs /proc")


def spill_files(folder, process="self"):
    found = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(OSError):
            if os.readlink(link).startswith(str(folder)):
                found.append(link.stat())
    return found


def numbered(count, keys):
    return pa.table({"n": range(count), "k": [n % keys for n in range(count)]})


def counted(count, keys, reduce="SIZE 2 ->LIST", **options):
    return ws.wrap(numbered(count, keys), ws.Job("[ $k $n ]", reduce=reduce), **options)


@pytest.mark.parametrize("seed", range(24))
def test_any_memory_threads_and_splits_give_the_same_records(tmp_path, seed):
    chance = random.Random(seed)
    count, spread = chance.choice([0, 50, 3000, 3000]), chance.choice([60, 500, 10**6])
    keys = [chance.randrange(chance.choice([40, spread])) for _ in range(count)]
    table = pa.table({"k": keys, "n": range(count)}, pa.schema({"k": "int64", "n": "int64"}))
    key, value = KEYS[seed % len(KEYS)].replace("$key", "$k"), VALUES[seed % len(VALUES)]
    by_hand = ws.Job(
        begin="{} 'all' STORE",
        each=f"""{key} 'it' STORE $all $it CONTAINSKEY NOT <% [] $it PUT %> IFT
                 $it GET {value} +! DROP""",
        end=f"$all <% {SHOWN} %> FOREACH",
    )
    expected = list(ws.wrap(table, by_hand))
    for memory in (1, chance.randrange(100_000, 600_000), None):
        job = ws.Job(f"[ {key} {value} ]", reduce=SHOWN)
        options = {"threads": chance.randint(1, 4), "split_size": chance.choice([None, 97, 1000])}
        assert list(ws.wrap(table, job, memory=memory, temp_dir=tmp_path, **options)) == expected
    assert not list(tmp_path.iterdir())


def test_partitions_that_do_not_fit_are_cut_again():
    assert list(counted(200_000, 100_000, memory=1)) == [(key, 2) for key in range(100_000)]


@pytest.mark.parametrize("memory", ["1MB", None])
@pytest.mark.parametrize(
    "odd",
    ["$n", "$n ->BD", "<% %>", "NEWGTS 1 99 <% NaN NaN NaN 1 ADDVALUE %> FOR", "1 0 /"],
    ids=["plain", "decimal", "macro", "series", "skipped"],
)
def test_long_splits_keep_their_order_around_an_odd_value(odd, memory):
    count, keys, rare = 450_000, 70_001, 170_003
    each = f"[ $n 7919 * {keys} % [ $n $n {rare} % 130000 == <% {odd} %> IFT ] ]"
    job = ws.Job(each, reduce="<% DROP 0 GET %> LMAP 2 ->LIST")
    options = {"memory": memory, "threads": 3, "split_size": count // 3}
    expected = {}
    for n in range(count):
        if odd != "1 0 /" or n % rare != 130_000:
            expected.setdefault(n * 7919 % keys, []).append(n)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = list(ws.wrap(pa.table({"n": range(count)}), job, on_error="skip", **options))
    assert found == list(expected.items())


def test_large_groups_spill_whole():
    found = list(counted(60_000, 6, "2 ->LIST", memory="100KB"))
    assert found == [(key, list(range(key, 60_000, 6))) for key in range(6)]


def test_a_reduce_that_keeps_state_sees_the_keys_in_order():
    reduce = "DROP 'seen' DEFINED NOT <% 0 'seen' STORE %> IFT $seen DUP 1 + 'seen' STORE 2 ->LIST"
    assert list(counted(20_000, 20_000, reduce, memory=1)) == [(n, n) for n in range(20_000)]


@pytest.mark.parametrize("memory", [1, None])
@pytest.mark.parametrize(
    ("keys", "sizes"),
    [
        ("1 1.0 '1' 1 ->BD '1.0' ->BD '1.0' ->BD NaN NaN -1 * 0.0 -0.0", [1, 1, 1, 1, 2, 2, 1, 1]),
        ("[ 1 ] [[ 1 ]] ( 1 2 ) ( 2 1 ) { 1 2 3 4 } { 3 4 1 2 }", [2, 2, 2]),
        (
            "[ 1 2 1 ] <% 'v' STORE NEWGTS 'a' RENAME 0 NaN NaN NaN $v ADDVALUE %> FOREACH",
            [2, 1],
        ),
        ("<% %> DUP COUNTER [] DUP +!", [1, 1, 1, 1]),
        ("[] 1 60 <% DROP DUP 2 ->LIST %> FOR DUP", [2]),
    ],
    ids=["scalars", "collections", "series", "what equals only itself", "shared parts"],
)
def test_equal_keys_are_one_group(keys, sizes, memory):
    filling = "1 5000 <% [ SWAP 10 + 0 ] %> FOR"
    end = f"[ {keys} ] <% 1 2 ->LIST %> FOREACH {filling}"
    job = ws.Job("", end=end, reduce="SIZE SWAP DROP NULL SWAP 2 ->LIST")
    assert [size for _, size in ws.wrap([], job, memory=memory)] == sizes + [1] * 5000


@pytest.mark.parametrize("memory", [1, None])
def test_a_key_comes_as_it_first_was(memory):
    records = [({"b": 1, "a": Decimal("1.50")}, 1), *enumerate(range(5000))]
    records.append(({"a": Decimal("1.50"), "b": 1}, 2))
    found = next(iter(ws.wrap(records, reduce="2 ->LIST", memory=memory)))
    assert repr(found) == repr((records[0][0], [1, 2]))


@pytest.mark.parametrize("memory", [1, None])
def test_a_value_that_cannot_be_packed_stays_in_memory(memory):
    knot = "[] 'l' STORE <% !$l %> MACROMAPPER 'm' STORE $l $m +! DROP"
    job = ws.Job("", begin=knot, end="[ 'a' $m ] 1 5000 <% 0 2 ->LIST %> FOR")
    reduce = "0 GET TYPEOF 2 ->LIST"
    assert next(iter(ws.wrap([], job, reduce=reduce, memory=memory))) == ("a", "AGGREGATOR")


@pytest.mark.parametrize("others", [0, 30_000])
def test_a_group_that_cannot_fit_is_named(others):
    records = [*enumerate(range(others)), *(("hot", n) for n in range(60_000))]
    with pytest.raises(ws.InputError, match="the key 'hot' need more than memory=") as caught:
        list(ws.wrap(records, reduce="SIZE 2 ->LIST", memory="500KB", on_error="skip"))
    assert (caught.value.code, caught.value.subject) == ("group_too_large", "hot")


def test_a_temp_dir_must_exist(tmp_path):
    with pytest.raises(ws.OptionError, match="temp_dir="):
        list(counted(1, 1, temp_dir=tmp_path / "none"))


@needs_proc
def test_a_spill_file_is_private_and_goes_with_the_run(tmp_path):
    records = iter(counted(200_000, 200_000, memory="1MB", temp_dir=tmp_path))
    next(records)
    [file] = spill_files(tmp_path)
    assert (file.st_nlink, file.st_mode & 0o077) == (0, 0)
    records.close()
    assert not spill_files(tmp_path)


@needs_proc
def test_a_spill_file_goes_when_the_job_fails(tmp_path):
    with pytest.raises(ws.WarpScriptError) as caught:
        list(counted(20_000, 20_000, "FAIL", memory=1, temp_dir=tmp_path))
    assert caught.value.record.key == 0
    assert not spill_files(tmp_path)


@needs_proc
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(tmp_path, number):
    code = """if True:
        import itertools, sys, warpscript_if as ws
        def records():
            for n in itertools.count():
                if n == 100_000:
                    print(flush=True)
                yield n, n
        list(ws.wrap(records(), reduce="2 ->LIST", memory=1, temp_dir=sys.argv[1]))
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as process:
        process.stdout.readline()
        spilled = spill_files(tmp_path, process.pid)
        process.send_signal(number)
    assert spilled
    assert (process.returncode, list(tmp_path.iterdir())) == (-number, [])
