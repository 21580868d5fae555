"""Columns of every size, growing, shared and freed in any order."""

import random

import numpy as np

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
