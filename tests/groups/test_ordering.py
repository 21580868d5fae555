"""order_by= sorts as Python's stable sort does, whether the rows stay in memory or not."""

import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import warpscript_if as ws

COLUMNS = {
    "small": [*range(-3, 4)],
    "wide": [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1],
    "real": [-math.inf, -1.5, -0.0, 0.0, 1e-300, math.inf, math.nan],
    "flag": [False, True],
    "text": ["", "\0", "a", "a\0", "ab", "\uffff", "😀", "é", "x" * 130, "x" * 130 + "a"],
    "even": ["abc", "abd", "bbc"],
    "list": [[], [1], [1, 0], [2]],
    "exact": [Decimal("0.10"), Decimal("-2.50"), Decimal("0.11")],
}
MIXED = [True, 1, 1.0, 0.5, 2**53 + 1, float(2**53), "1", b"1", [1], Decimal("0.75")]
HOW = [
    {"memory": memory, "threads": threads} for memory in (None, 1, 400_000) for threads in (1, 3)
]


def rank(value):
    kinds = [type(None), bool, (int, float, Decimal), str, bytes, list]
    kind = next(index for index, each in enumerate(kinds) if isinstance(value, each))
    return (kind, 1, 0) if value != value else (kind, 0, 0 if value is None else value)


def random_rows(chance, choices):
    groups = chance.choice([1, 7, 2000])
    choices = {name: values + [None] * chance.randrange(2) for name, values in choices.items()}
    return [
        {"n": n, "k": f"{chance.randrange(groups)}".zfill(30 * (groups == 7))}
        | {name: chance.choice(values) for name, values in choices.items()}
        for n in range(chance.choice([2, 300, 6000]))
    ]


def sorted_groups(rows, by):
    groups = {}
    for row in rows:
        groups.setdefault(row["k"], []).append(row)
    return [
        [row["n"] for row in sorted(group, key=lambda row: [rank(row[name]) for name in by])]
        for group in groups.values()
    ]


@pytest.mark.parametrize("seed", range(30))
def test_a_table_by_random_columns(seed):
    chance = random.Random(seed)
    rows, by = random_rows(chance, COLUMNS), chance.sample([*COLUMNS, "k"], chance.randrange(1, 4))
    table, wanted = pa.Table.from_pylist(rows), sorted_groups(rows, by)
    places = {n: place for group in wanted for place, n in enumerate(group)}
    counting = ws.Job("$place 1 + 'place' STORE", "-1 'place' STORE", adds=["place"])
    for how in chance.sample(HOW, 3):
        how = how | {"group_by": "k", "order_by": by, "split_size": chance.choice([None, 500])}
        emitted = [n for n, _ in ws.wrap(table, ws.Job("[ $n NULL ]"), **how)]
        assert emitted == [n for group in wanted for n in group]
        added = ws.wrap(table, counting, **how).to_arrow()["place"].to_pylist()
        assert added == [places[n] for n in range(len(rows))]


@pytest.mark.parametrize("seed", range(10))
def test_maps_by_values_of_mixed_types(seed):
    chance = random.Random(seed)
    rows = random_rows(chance, {"mixed": MIXED, "small": COLUMNS["small"]})
    by = chance.sample(["mixed", "small"], 2)
    wanted = [n for group in sorted_groups(rows, by) for n in group]
    job = ws.Job(chance.choice(["[ $n NULL ]", "[ '$value' EVAL 'n' GET NULL ]"]))
    for how in chance.sample(HOW, 3):
        records = ws.wrap(rows, job, group_by="k", order_by=by, **how)
        assert [n for n, _ in records] == wanted


@pytest.mark.parametrize("how", HOW)
def test_added_cells_of_any_type_go_back_to_their_rows(how):
    count = 40_000
    table = pa.table({"k": [n % 3 for n in range(count)], "t": range(count, 0, -1)})
    each = "$t 5 % 0 == <% $t TOSTRING %> <% NULL %> IFTE 'label' STORE"
    records = ws.wrap(table, ws.Job(each, adds=["label"]), group_by="k", order_by="t", **how)
    wanted = [None if t % 5 else str(t) for t in range(count, 0, -1)]
    assert records.to_arrow()["label"].to_pylist() == wanted


@pytest.mark.parametrize("how", HOW)
def test_a_value_with_no_order_is_refused_before_any_output(how):
    rows = [{"k": "a", "t": 1}, {"k": "b", "t": {"no": "order"}}]
    records = ws.wrap(rows, ws.Job("[ 1 1 ]"), group_by="k", order_by="t", **how)
    with pytest.raises((ws.InputError, ws.WarpScriptError), match="order_by= holds a MAP"):
        next(iter(records))


def test_no_row_is_given_from_a_sorted_group_that_is_too_large():
    table = pa.table({"k": [0] * 30_000, "t": range(30_000, 0, -1)})
    each = "$kept [ 0 1 2 3 4 5 6 7 $t ] +! SIZE 'size' STORE"
    job = ws.Job(each, "[] 'kept' STORE", adds=["size"])
    with pytest.raises(ws.InputError, match="alone holds more than memory="):
        next(iter(ws.wrap(table, job, group_by="k", order_by="t", memory=1)))


@pytest.mark.parametrize("order_by", [None, "t"])
def test_a_union_keeps_rows_with_lists_among_plain_ones(order_by):
    cells = [[t] if t % 700 == 0 else None for t in range(3000)]
    table = pa.table({"t": range(3000), "cell": cells, "text": [f"é{t // 9}" for t in range(3000)]})
    job = ws.Job("[ $t [ $source $cell $text ] ]")
    rows = [(t, [name, cells[t], f"é{t // 9}"]) for name in "ab" for t in range(3000)]
    records = ws.wrap(ws.union(a=table, b=table), job, order_by=order_by)
    assert list(records) == (sorted(rows, key=lambda row: row[0]) if order_by else rows)
