"""The optimiser must change nothing that a script or its caller can see."""

import os
import random
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest
from notation import plain
from programs import EDGES, Calculations, Programs

import warpscript_if as ws

SEEDS = range(int(os.environ.get("WARPSCRIPT_SEEDS", "12")))
LINES = [
    "1,2,3",
    "40,-5.25,6",
    "7,8",
    "x,1700000000000000,0.1",
    "",
    "é,010,1e3",
    "1,2,3,4",
    "9," * 40 + "9",
]


def shown(value):
    try:
        return repr(plain(value))
    except RecursionError:
        return "holds itself"


def outcome_of_program(program):
    stack = ws.Stack()
    try:
        stack.exec(program)
        error = None
    except ws.WarpScriptError as failure:
        error = failure.message, failure.function
    return error, shown(stack.levels()), shown(sorted(stack.variables.items()))


def outcome_of_job(path, script, **options):
    emitted = []
    try:
        emitted.extend(shown(pair) for pair in ws.read(path, script, strict=False, **options))
    except ws.WarpScriptError as failure:
        emitted.append((failure.message, failure.record))
    return emitted


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("kind", "count"), [(Programs, 100), (Calculations, 30)])
def test_random_programs(kind, count, seed, set_hot):
    programs = kind(random.Random(seed))
    for _ in range(count):
        program = programs.program()
        set_hot(0)
        expected = outcome_of_program(program)
        for hot in (1, 2, 5):
            set_hot(hot)
            assert outcome_of_program(program) == expected, f"hot={hot}: {program}"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("write", [Programs.job, Programs.job_of_pairs])
def test_random_jobs(write, seed, set_hot, tmp_path):
    draw = random.Random(seed)
    path = tmp_path / "lines.txt"
    path.write_text("".join(f"{draw.choice(LINES[:2] * 4 + LINES)}\n" for _ in range(40)), "utf-8")
    for _ in range(25):
        script = write(Programs(draw))
        set_hot(0)
        expected = outcome_of_job(path, script)
        for hot in (1, 3):
            set_hot(hot)
            assert outcome_of_job(path, script) == expected, f"hot={hot}: {script}"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_groups(seed, set_hot, tmp_path):
    """The types of the variables differ from one group to the next."""
    draw = random.Random(seed)
    path = tmp_path / "rows.csv"
    keys = [key for _ in range(30) for key in [draw.randrange(4)] * draw.randint(1, 12)]
    reals = ["0.5", "-2.25"] * 9 + ["0.0", "-0.0", "NaN", ""]
    rows = (f"{key},{draw.choice(reals)},{draw.randint(-3, 9)}\n" for key in keys)
    path.write_text("key,x,y\n" + "".join(rows))
    for _ in range(10):
        programs = Calculations(draw)
        job = ws.Job(
            begin=f"{programs.begin()} $key 2 % 0 == <% 0.5 'a' STORE 1 'b' STORE %> IFT",
            each=f"{programs.turn()} $y 8 > <% $key SWAP 2 ->LIST %> <% DROP %> IFTE",
            end="[ $key [ $a $b $c $d $list ] ]",
        )
        set_hot(0)
        expected = outcome_of_job(path, job, format="csv", group_by="key")
        for hot in (1, 2):
            set_hot(hot)
            assert outcome_of_job(path, job, format="csv", group_by="key") == expected, job


@pytest.mark.parametrize(
    "operator", ["+", "-", "*", "/", "%", "MIN", "MAX", "<", "<=", "==", "!=", ">=", ">"]
)
def test_each_pair_of_edges_after_a_loop_has_learnt_its_types(operator, set_hot):
    pairs = " ".join(f"[ {a} {b} ]" for a in EDGES for b in EDGES)
    program = f"""
        <% <% {operator} %> <% CLEAR 'fails' %> <% %> TRY $results SWAP +! DROP %> 'try' STORE
        [] 'results' STORE [ {pairs} ] <% [ 'a' 'b' ] LSTORE
          1 20 <% DROP $a TYPEOF 'LONG' == <% 5 %> <% 5.5 %> IFTE $b TYPEOF 'LONG' == <% 3 %>
                  <% 3.5 %> IFTE @try %> FOR
          $a $b @try
        %> FOREACH"""
    set_hot(0)
    expected = outcome_of_program(program)
    set_hot(2)
    assert outcome_of_program(program) == expected


def test_a_redefined_function_is_not_optimised_by_its_name():
    assert ws.run("<% * %> '+' DEF 1 1 40 <% DROP 2 + %> FOR") == [2**40]


def test_a_forgotten_variable_is_missed_by_optimised_code():
    with pytest.raises(ws.WarpScriptError, match="nothing is stored under 'x'"):
        ws.run("1 'x' STORE 1 100 <% 90 == <% 'x' FORGET %> IFT $x DROP %> FOR")


def test_try_sees_the_stack_as_the_failure_left_it():
    script = (
        "1 100 <% 'i' STORE <% 7 $i 1 $i 99 - / DROP DROP DROP %> <% 'caught' %> <% %> TRY %> FOR"
    )
    assert ws.run(script) == [7, 99, "caught"]


@pytest.mark.parametrize("loop", ["<% true %> <% %> WHILE", "0 1 <% %> <% %> false FORSTEP"])
def test_operations_are_counted_in_optimised_code(loop):
    with pytest.raises(ws.WarpScriptError, match="MAXOPS"):
        ws.run(f"100000 MAXOPS {loop}")


def test_macros_made_afresh_for_each_turn_do_not_pile_up():
    script = (
        "0 1 3000 <% TOSTRING '<%25 1 40 <%25 DROP ' SWAP + ' + %25> FOR %25> EVAL' + EVAL %> FOR"
    )
    assert ws.run(script) == [40 * 3000 * 3001 // 2]


@pytest.mark.parametrize(
    ("keep", "recall"),
    [
        ("$line ',' SPLIT <% DROP %> LMAP", "0 GET"),
        ("$line ',' SPLIT <% 'x' != %> FILTERBY", "0 GET"),
        ("$line ',' SPLIT <% %> GROUPBY", "0 GET 1 GET 0 GET"),
        ("$line ',' SPLIT LSORT", "0 GET"),
        ("$line ',' SPLIT 'parts' STORE $parts", "0 GET"),
        ("{ 'line' $line }", "'line' GET ',' SPLIT 0 GET"),
        ("SAVE", "SAVE SWAP RESTORE $line SWAP RESTORE ',' SPLIT 0 GET"),
    ],
)
def test_what_is_kept_of_a_line_outlives_the_block_that_it_was_read_in(keep, recall, tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("".join(f"{number},{'x' * 50}\n" for number in range(20_000)))
    each = f"'line' STORE DROP {keep} $n 997 % 0 == <% $kept SWAP +! %> IFT DROP $n 1 + 'n' STORE"
    end = f"$kept <% {recall} NULL 2 ->LIST %> FOREACH"
    records = ws.read(path, f"[] 'kept' CSTORE 0 'n' CSTORE <% {end} %> <% {each} %> IFTE")
    assert [key for key, _ in records] == [str(number) for number in range(0, 20_000, 997)]


@pytest.mark.parametrize("hot", [1, 16])
@pytest.mark.parametrize("make", ["[ $i $old ]", "{ 'i' $i 'old' $old }"])
@pytest.mark.parametrize(
    "use",
    [
        "$new 'old' STORE",
        "$new 'old' STORE NULL 'new' STORE",
        "$kept $new +! DROP",
        "$new IMMUTABLE 'new' STORE",
        "$new TYPEOF 'MAP' == <% $new 'i' REMOVE DROP 1 'j' PUT %> <% $new 0 +! %> IFTE DROP",
    ],
)
def test_a_container_is_filled_again_only_if_nothing_can_tell(make, use, hot, set_hot):
    change = "<% $new 7 0 SET DROP %> <% CLEAR $kept $i +! DROP %> <% %> TRY"
    turn = f"'i' STORE {make} 'new' STORE {change} $i 25 % 0 == <% {use} %> IFT"
    itself = f"1 30 <% DROP {make.replace('$old', '$new')} 'new' STORE %> FOR"
    program = f"[] 'kept' STORE 0 'old' STORE 1 100 <% {turn} %> FOR {itself}"
    set_hot(0)
    expected = outcome_of_program(program)
    set_hot(hot)
    assert outcome_of_program(program) == expected
    assert expected[0] is None


@pytest.mark.parametrize("count", [2, 3, 7])
def test_lines_of_every_length_are_split_and_joined(count, set_hot, tmp_path):
    set_hot(2)
    draw = random.Random(count)
    sizes = [0, 1, 7, 8, 9] * 4 + [15, 30, 60, 130]
    rows = [[draw.choice("xyé") * draw.choice(sizes) for _ in range(count)] for _ in range(3000)]
    path = tmp_path / "lines.txt"
    path.write_text("".join(",".join(row) + "\n" for row in rows), "utf-8")
    names = " ".join(["'value'", *(f"'p{n}'" for n in range(1, count))])
    joined = " ".join(f"'-' + $p{n} +" for n in range(1, count))
    job = ws.Job(f"$value ',' SPLIT [ {names} ] LSTORE [ 0 $value {joined} ]")
    assert [text for _, text in ws.read(path, job, format="text")] == [
        "-".join(row) for row in rows
    ]


def test_keys_that_come_and_go_are_found_while_they_are_there():
    draw = random.Random(0)
    keys = [f"{draw.randrange(40):0{draw.choice([1, 9, 30])}}" for _ in range(20_000)]
    toggle = "'k' STORE $m $k CONTAINSKEY <% $k REMOVE DROP %> <% 1 $k PUT %> IFTE DROP"
    (left,) = ws.run(f"{{}} 'm' STORE <% {toggle} %> FOREACH $m", keys)
    assert set(left) == {key for key, count in Counter(keys).items() if count % 2}


@pytest.mark.parametrize(
    ("start", "change", "end"),
    [
        ("[ 0 ]", "$i 0 SET", [89]),
        ("[]", "$i +!", [*range(1, 90)]),
        ("{}", "$i 'k' PUT", {"k": 89}),
        ("{}", "{ 'k' $i } APPEND", {"k": 89}),
    ],
)
def test_native_code_does_not_change_what_is_immutable(start, change, end, set_hot):
    set_hot(2)
    turn = f"'i' STORE $i 90 == <% $c IMMUTABLE 'c' STORE %> IFT $c {change} DROP"
    stack = ws.Stack()
    with pytest.raises(ws.WarpScriptError, match="IMMUTABLE"):
        stack.exec(f"{start} 'c' STORE 1 100 <% {turn} %> FOR")
    assert stack.variables["c"] == end and "native code" in stack._core.traces()


@pytest.mark.parametrize(
    ("turn", "total"),
    [
        ("[ [ 1 2 ] [ 3 4 ] ] 'm' STORE $m 1 GET DUP 0 GET SWAP 1 GET +", 700),
        ("[ [ [ 5 ] ] ] 'm' STORE $m 0 GET 0 GET 0 GET", 500),
        ("[ 1 ] 'm' STORE $m 0 GET $m 5 +! 1 GET + $m 0 REMOVE DROP 0 GET +", 1100),
    ],
)
def test_a_list_is_looked_at_again_once_it_may_have_changed(turn, total, set_hot):
    set_hot(2)
    assert ws.run(f"0 1 100 <% DROP {turn} + %> FOR") == [total]


def test_many_numbers_of_either_type_do_not_multiply_the_code():
    """Each of the 40 operands forks it."""
    total = " ".join(f"$l $i {n} + 41 % 2 % GET +" for n in range(40))
    script = f"[ 1 1.0 ] 'l' STORE 0 1 5000 <% 'i' STORE {total} %> FOR"
    assert ws.run(script) == [200_000.0]


def test_a_default_is_made_again_once_its_variable_is_forgotten():
    script = "1 99 <% [ 1 ] 'x' CSTORE $x 2 +! DROP 90 == <% 'x' FORGET %> IFT %> FOR $x SIZE"
    assert ws.run(script) == [10]


@pytest.mark.parametrize("field", [0, 1, -1])
def test_a_large_map_counts_the_same_whatever_the_lines_ahead_look_like(field, tmp_path):
    draw = random.Random(field)
    shapes = ["{},{},{}"] * 20 + ["{},", ",", "{},{}" + ",é" * 40, "{}" + "x" * 99 + ",{}"]
    lines = [draw.choice(shapes).format(*draw.choices(range(10**5), k=3)) for _ in range(200_000)]
    path = tmp_path / "lines.txt"
    path.write_text("\n".join(lines), "utf-8")
    count = f"$value ',' SPLIT {field} GET 'k' STORE $n $n $k GET DUP ISNULL <% DROP 0 %> IFT 1 +"
    job = ws.Job(begin="{} 'n' STORE", each=f"{count} $k PUT DROP", end="[ 0 $n ]")
    assert list(ws.read(path, job)) == [(0, Counter(line.split(",")[field] for line in lines))]


@pytest.mark.parametrize("hot", [1, 2, 1000])
def test_loops_may_be_stopped_at_any_step(hot, set_hot):
    """A checked build also asserts that each loop was left."""
    set_hot(hot)
    inner = "[ 1 2 ] <% + %> LMAP <% DROP %> FOREACH 1 2 <% DROP %> FOR"
    for most in range(5, 150):
        with pytest.raises(ws.WarpScriptError, match="MAXOPS"):
            ws.run(f"{most} MAXOPS <% true %> <% {inner} %> WHILE")


def instructions(listing):
    return [line.split()[0] for line in listing.splitlines() if line.startswith(" ")]


@pytest.mark.parametrize("kind", [Programs, Calculations])
def test_the_random_programs_are_compiled(kind, set_hot):
    set_hot(2)
    programs, compiled = kind(random.Random(0)), Counter()
    for _ in range(100):
        stack = ws.Stack()
        with suppress(ws.WarpScriptError):
            stack.exec(programs.program())
        listing = stack._core.traces()
        compiled.update({*instructions(listing), "native code" in listing})
    assert compiled["JUMP"] > 50 and compiled[True] > 50
    assert len(compiled) > 25


WITHOUT_EXECUTABLE_MEMORY = """
import ctypes, sys
PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (REFUSE_EXEC_GAIN, 0, 0, 0))):
    sys.exit(77)
import pytest, warpscript_if as ws
stack = ws.Stack().exec("0 1 100000 <% + %> FOR")
assert stack.levels() == [5000050000] and "ADD" in stack._core.traces()
assert "native code" not in stack._core.traces()
sys.exit(pytest.main([sys.argv[1], "-q", "-k", "test_random or edges", "-p", "no:cacheprovider"]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process give it up")
def test_the_register_code_does_it_all_where_executable_memory_is_refused():
    command = [sys.executable, "-c", WITHOUT_EXECUTABLE_MEMORY, __file__]
    status = subprocess.call(command, env={**os.environ, "WARPSCRIPT_SEEDS": "2"})
    if status == 77:
        pytest.skip("needs Linux 6.3")
    assert status == 0


def test_a_loop_over_variables_needs_no_stack(set_hot):
    code = "0 'sum' STORE 1 100 <% DUP * $sum + 'sum' STORE %> FOR"
    listing = ws.Stack().exec(code)._core.traces()
    assert instructions(listing) == ["NEXT_LONG", "MULTIPLY", "ADD", "JUMP"]
    assert "$sum -> $sum" in listing
    set_hot(0)
    assert ws.Stack().exec(code)._core.traces() == ""


def test_the_main_job_builds_no_list_and_makes_no_call(tmp_path):
    (tmp_path / "a.csv").write_text("".join(f"s{n % 3},{n},0.5\n" for n in range(999)))
    listing = ws.read(tmp_path / "a.csv", "@examples/csv_to_series.mc2").explain(traces=True)
    assert {"RECORD", "SPLIT", "ADD_VALUE"} <= set(instructions(listing))
    usual = re.sub(r"\n    .*", "", listing)  # a side trace calls ADDVALUE when a series must grow
    assert not {"MAKE_LIST", "SPLIT_TO_LIST", "CALL"} & set(instructions(usual))


def test_pairs_that_a_loop_leaves_need_no_lists():
    job = ws.Job("$value ',' SPLIT <% 1 2 ->LIST %> FOREACH")
    records = ws.wrap([(0, "a,b,c")] * 999, job)
    found = instructions(records.explain(traces=True))
    assert "HOLD" in found and "MAKE_LIST" not in found
    assert list(records) == [("a", 1), ("b", 1), ("c", 1)] * 999
