"""Columns of every size, growing, shared and freed in any order."""

import random

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import warpscript_if as ws


def test_columns_keep_their_points():
    draw = random.Random(1)
    stack, sizes, held = ws.Stack().exec("{} 'all' STORE"), {}, []
    grow = """[ 'key' 'size' ] STORE
              $all $key GET DUP SIZE $size 1 - <% NaN NaN NaN $key ADDVALUE %> FOR"""
    for _ in range(1500):
        key = draw.randrange(60)
        if key not in sizes or draw.random() < 0.2:
            sizes[key] = 0
            stack.push(key).exec("$all NEWGTS ROT PUT DROP")
        sizes[key] += int(2 ** draw.uniform(0, 17 if draw.random() < 0.05 else 12))
        stack.push(key, sizes[key]).exec(grow)
        if draw.random() < 0.3:
            held.append((key, sizes[key], stack.peek()))
        stack.exec("DROP")
        if len(held) > 30:
            key, size, series = held.pop(draw.randrange(len(held)))
            assert np.array_equal(series.ticks, np.arange(size)) and (series.values == key).all()


def test_a_column_outgrows_the_regions():
    size = 1_200_000
    [gts] = ws.run(f"NEWGTS 0 {size - 1} <% NaN NaN NaN 4 PICK ADDVALUE %> FOR")
    assert np.array_equal(gts.ticks, np.arange(size)) and np.array_equal(gts.values, gts.ticks)


@pytest.mark.parametrize("keys", [3, 700])
@pytest.mark.parametrize("layout", ["mixed", "by key"])
def test_series_that_fill_over_many_morsels_keep_their_points(tmp_path, keys, layout):
    draw, count = np.random.default_rng(keys), 400_000
    key, tick = draw.integers(0, keys, count), draw.permutation(count)
    table = pa.table({"k": np.sort(key) if layout == "by key" else key, "t": tick})
    for part, batch in enumerate(table.to_batches(count // 40)):
        parquet.write_table(pa.table(batch), tmp_path / f"{part:02}.parquet")
    add = "$t NaN NaN NaN $t 2 * ADDVALUE DROP"
    grouped = ws.Job(begin="NEWGTS 'gts' STORE", each=f"$gts {add}", end="[ $k $gts SORT ]")
    merged = ws.Job(
        begin="{} 'all' STORE",
        each=f"$all $k CONTAINSKEY NOT <% NEWGTS $k PUT %> IFT $k GET {add}",
        end="$all <% 2 ->LIST %> FOREACH",
        reduce="MERGE SORT 2 ->LIST",
    )
    for records in (
        ws.read(tmp_path, grouped, group_by="k", threads=2),
        ws.read(tmp_path, merged, split_size="file"),
        ws.wrap(table, merged, split_size=count // 3),
    ):
        series = dict(records)
        assert len(series) == keys
        for name, gts in series.items():
            assert np.array_equal(gts.ticks, np.sort(tick[table["k"].to_numpy() == name]))
            assert np.array_equal(gts.values, 2 * gts.ticks)


def test_series_outlive_those_that_they_came_with():
    many = ws.run("[ 0 4999 <% NEWGTS SWAP TOSTRING RENAME { 'a' 'b' } RELABEL %> FOR ]")[0]
    few = many[::700]
    del many
    assert [(gts.name, gts.labels) for gts in few] == [
        (str(number), {"a": "b"}) for number in range(0, 5000, 700)
    ]
