"""Looks for cliffs: loops that slow down as they go, and functions that are slow for each record.

A loop is timed at some number of turns and at ten times that, where 10x is linear. A function is
timed beside Warp 10, if that is at hand as for `workloads`.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import warpscript_if as ws
from benchmarks.workloads import best_seconds, report, require_agreement, warp10

SERIES = "NEWGTS 'a' RENAME 'g' STORE"
SHUFFLED = "$i 7919 * 1000003 %"
LATE = "$i $i 3 % 4 * - 3 * $i 3 % +"
POINT = "NaN NaN NaN 1 ADDVALUE"
NUMBERS = "[ 1 $n <% %> FOR ] 'x' STORE"
ACCENTS = "[ 1 $n <% DROP 'é' %> FOR ] '' JOIN 'x' STORE"
LABELLED = "$g CLONEEMPTY { 'k' $i TOSTRING } RELABEL"

# What comes first, then a turn, whose number is $i, of $n.
LOOPS = {
    "string +": ("'' 'x' STORE", "$x 'word' + ' ' + 'x' STORE"),
    "bytes +": ("'' HEX-> 'x' STORE", "$x $i 8 ->LONGBYTES + 'x' STORE"),
    "list +": ("[] 'x' STORE", "$x $i + 'x' STORE"),
    "list + in a map": ("{ 0 [] } 'x' STORE", "$x $x 0 GET $i + 0 PUT DROP"),
    "set +": ("() 'x' STORE", "$x $i + 'x' STORE"),
    "APPEND": ("[] 'x' STORE", "$x [ $i ] APPEND 'x' STORE"),
    "REMOVE at the front": (NUMBERS, "$x 0 REMOVE 2 DROPN"),
    "SUBSTRING, not ASCII": (ACCENTS, "$x $i 1 - 1 SUBSTRING $x SIZE 2 DROPN"),
    "SETVALUE, shuffled": (SERIES, f"$g {SHUFFLED} NaN NaN NaN 1 SETVALUE DROP"),
    "LASTTICK, shuffled": (SERIES, f"$g {SHUFFLED} {POINT} LASTTICK DROP"),
    "ATTICK, some late": (SERIES, f"$g {LATE} {POINT} $i ATTICK DROP"),
    "MERGE": (SERIES, f"[ $g NEWGTS $i {POINT} ] MERGE 'g' STORE"),
    "UPDATE, FETCH": (
        SERIES,
        f"$g CLONEEMPTY {LATE} {POINT} '' UPDATE [ '' 'a' {{}} MAXLONG -1 ] FETCH DROP",
    ),
    "FETCH by label": (
        SERIES,
        f"{LABELLED} 1 {POINT} '' UPDATE [ '' 'a' {{ 'k' $i TOSTRING }} MAXLONG -1 ] FETCH DROP",
    ),
}

LINE = "'sensor42,1700000000000000,' $i TOSTRING + 'UTF-8' ->BYTES"
MATRIX = "[ [ $i 1.0 ] [ 2.0 0.25 ] ] ->MAT"

# Each leaves a LONG.
CALLS = {
    "MD5": f"{LINE} MD5 0 GET",
    "SHA256": f"{LINE} SHA256 0 GET",
    "SHA256HMAC": f"{LINE} DUP SHA256HMAC 0 GET",
    "GZIP, UNGZIP": f"{LINE} GZIP UNGZIP SIZE",
    "windows-1252": "'é€' $i TOSTRING + 'windows-1252' ->BYTES 'windows-1252' BYTES-> SIZE",
    "decimals": "$i TOSTRING '.99' + ->BD '1.2' BDMUL 8 BDDIV BDROUND TOLONG",
    "matrices": f"{MATRIX} DUP DUP TRANSPOSE * + DET TOLONG",
}


def time_loop(name, turns, repeats):
    first, turn = LOOPS[name]
    code = f"'n' STORE {first} 1 $n <% 'i' STORE {turn} %> FOR"
    few, many = (
        best_seconds(lambda count=count: ws.run(code, count, store=ws.Store()), repeats)
        for count in (turns // 10, turns)
    )
    print(f"{name:<22}{many / turns * 1e9:7.0f} ns a turn {many / few:6.1f}x for 10x", flush=True)


def time_calls(name, turns, repeats, folder):
    code = f"0 1 {turns} <% 'i' STORE {CALLS[name]} + %> FOR"
    (script := folder / "calls.mc2").write_text(code, "utf-8")
    seconds, theirs = warp10("script", script, repeats)
    require_agreement(theirs is None or ws.run(code) == theirs, name, "Warp 10")
    report(name, best_seconds(partial(ws.run, code), repeats), "Warp 10", seconds)


def time_records(codec, count, repeats, folder):
    """A SequenceFile that is compressed record by record."""
    pairs = [(n, f"sensor{n % 100},{1_700_000_000_000_000 + n}") for n in range(count)]
    ws.wrap(pairs).write(
        path := folder / f"{codec}.seq", compression=codec, compression_type="record"
    )
    (script := folder / "sizes.mc2").write_text(
        "<% [ 0 $sum ] %> <% SIZE 0 'sum' CSTORE $sum + 'sum' STORE DROP %> IFTE"
    )
    # Hadoop's other codecs need native libraries.
    seconds, theirs = warp10("job", script, path, 1, repeats) if codec == "deflate" else (0, None)
    records = ws.read(path, script)
    require_agreement(not theirs or [*records] == [(0, theirs["sum"])], codec, "Warp 10")
    report(f"records, {codec}", best_seconds(partial(list, records), repeats), "Warp 10", seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="loops, calls or records (default: all)")
    parser.add_argument("--turns", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    sizes = options.turns, options.repeats
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "loops": [partial(time_loop, name, *sizes) for name in LOOPS],
            "calls": [partial(time_calls, name, *sizes, Path(folder)) for name in CALLS],
            "records": [
                partial(time_records, codec, *sizes, Path(folder))
                for codec in ("deflate", "snappy", "zstd")
            ],
        }
        for part in options.parts or parts:
            for time_one in parts[part]:
                time_one()
