"""A shard runs its rows key by key, which nothing that a job emits may show."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warpscript_if as ws

COUNT = 40_000


def table_of(chance, keys):
    return pa.table({"k": chance.choices(keys, k=COUNT), "v": range(COUNT)})


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("every", "size"), [(1, 1), (7, 300), (500, 1), (500, 30_000)])
@pytest.mark.parametrize("on_error", ["skip", "raise"])
def test_output_and_errors_come_in_input_order(threads, every, size, on_error):
    table = table_of(random.Random(every), list("abcdefg"))
    job = ws.Job(
        begin="0 'n' STORE [ 'begin' $k ]",
        each=f"""$n 1 + 'n' STORE $v 9001 % 9000 == <% 'bad' MSGFAIL %> IFT
                 $v {every} % 0 == <% [ $v [ $k $n $filler ] ] %> IFT""",
    )
    counts, wanted, filler = {}, [], "x" * size
    for v, k in enumerate(table["k"].to_pylist()[: None if on_error == "skip" else 9000]):
        wanted += [("begin", k)] * (k not in counts)
        counts[k] = counts.get(k, 0) + 1
        wanted += [(v, [k, counts[k], filler])] * (v % every == 0 and v % 9001 != 9000)
    how = {"threads": threads, "on_error": on_error, "params": {"filler": filler}}
    records, emitted = ws.wrap(table, job, group_by="k", **how), []
    if on_error == "skip":
        emitted += records
        assert [error.record.key for error in records.rejects.errors] == [9000, 18001, 27002, 36003]
    else:
        with pytest.raises(ws.WarpScriptError, match="bad") as caught:
            emitted.extend(records)
        assert caught.value.record.key == 9000
    assert emitted == wanted


def test_each_row_sees_the_key_that_the_row_before_has_overwritten():
    job = ws.Job("$k SIZE $n + 'n' STORE '' 'k' STORE", begin="0 'n' STORE", end="[ NULL $n ]")
    assert list(ws.wrap(pa.table({"k": ["ab"] * 999}), job, group_by="k")) == [(None, 1998)]


@pytest.mark.parametrize("group_by", ["k", ["k", "j"], ["j", "k", "x"]])
@pytest.mark.parametrize("keys", [["a", "é", "", "x" * 40], ["a", None], [1, 2, None], [0.0, -0.0]])
def test_a_parquet_file_groups_as_python_does(tmp_path, keys, group_by):
    chance = random.Random(3)
    table = table_of(chance, keys).append_column("j", [chance.choices(["p", "q"], k=COUNT)])
    table = table.append_column("x", [chance.choices(range(300), k=COUNT)])
    pq.write_table(table, path := tmp_path / "rows.parquet", row_group_size=15_000)
    job = ws.Job("$sum $v + $j SIZE + 'sum' STORE", "0 'sum' STORE", "[ $group $sum ]")
    sums = {}
    for row in table.to_pylist():
        key = row["k"] if group_by == "k" else [row[name] for name in group_by]
        sums[repr(key)] = sums.get(repr(key), 0) + row["v"] + 1
    got = ws.read(path, job, group_by=group_by)
    assert [(repr(key), total) for key, total in got] == list(sums.items())


def test_a_bad_entry_of_a_dictionary_fails_only_the_rows_that_have_it():
    entries = pa.array([b"a", b"\xff"]).view(pa.string())
    table = pa.table({"k": pa.DictionaryArray.from_arrays(pa.array([0] * 9, "int32"), entries)})
    job = ws.Job("", end="[ $k NULL ]")
    assert list(ws.wrap(table, job, group_by="k")) == [("a", None)]


@pytest.mark.parametrize("pattern", ["{}", "a key that is too long for three words: {}"])
def test_keys_that_seldom_come_again_keep_their_rows_in_order(pattern):
    numbers = random.Random(5).choices(range(150_000), k=120_000)
    table = pa.table({"k": list(map(pattern.format, numbers)), "v": range(len(numbers))})
    job = ws.Job("$h 31 * $v + 1000003 % 'h' STORE", begin="0 'h' STORE", end="[ $k $h ]")
    hashes = {}
    for v, k in enumerate(table["k"].to_pylist()):
        hashes[k] = (hashes.get(k, 0) * 31 + v) % 1000003
    assert list(ws.wrap(table, job, group_by="k", split_size=len(table))) == list(hashes.items())
