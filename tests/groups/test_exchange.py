"""Shards that share the routing, and that fail one at a time."""

import threading
from functools import partial
from types import SimpleNamespace

import pyarrow as pa
import pytest

import warpscript_if as ws
from warpscript_if._engine import shards
from warpscript_if._engine.sharing import SharedWork
from warpscript_if._engine.threads import MOST_QUEUED_BYTES, Control
from warpscript_if.job import inputs


@pytest.mark.parametrize("lane", [0, 1])
def test_a_failure_of_one_shard_ends_the_others(monkeypatch, lane):
    put_off = shards.ShardRun._put_off

    def fail_in_one(self, item):
        if self._lane == lane:
            raise ws.WriteError("the disk is full")
        put_off(self, item)

    monkeypatch.setattr(shards.ShardRun, "_put_off", fail_in_one)
    monkeypatch.setattr(inputs, "_MORSEL_ROWS", 10)
    table = pa.table({"k": list(range(50)) * 4, "t": range(200)})
    with pytest.raises(ws.WriteError, match="the disk is full"):
        list(
            ws.wrap(
                table, ws.Job("$t 'u' STORE", adds=["u"]), group_by="k", order_by="t", threads=2
            )
        )


def test_shared_work_stays_on_its_thread_and_within_its_room():
    threads_by_producer, made = {}, []

    def produce(number):
        for step in range(3):
            threads_by_producer.setdefault(number, set()).add(threading.get_ident())
            made.append((number, step))
            yield SimpleNamespace(name=(number, step), bytes=MOST_QUEUED_BYTES)

    work = SharedWork([partial(produce, number) for number in range(20)], 2, Control())
    is_done = threading.Event()

    def keep_helping():
        while work.help() or not is_done.wait(0.001):
            pass

    (helper := threading.Thread(target=keep_helping)).start()
    taken = []
    for item in work.items():
        taken.append(item.name)
        assert len(made) - len(taken) <= 4
    is_done.set()
    helper.join()
    assert taken == [(number, step) for number in range(20) for step in range(3)]
    assert all(len(threads) == 1 for threads in threads_by_producer.values())
