"""Random WarpScript programs that mostly run, and now and then meet a type they do not expect."""

VARIABLES = ["a", "b", "c", "d"]
ODD_VALUES = [
    "NULL",
    "true",
    "NaN",
    "-0.0",
    "2.5",
    "MAXLONG",
    "MINLONG",
    "'x'",
    "'7'",
    "'010'",
    "'1,2'",
    "'é,3,4.5'",
    "[ 1 2 ]",
    "[]",
    "{ 'k' 1 }",
    "MARK",
    "<% true %>",
    "$list",
    "$map",
    "$line",
    "$series",
]
STACK_WORDS = [
    "DUP",
    "SWAP",
    "ROT",
    "DROP",
    "2 PICK",
    "3 ROLL",
    "3 ROLLD",
    "2 DUPN",
    "2 DROPN",
    "DEPTH",
    "CLEAR",
    "EVAL",
    "2 ->LIST",
    "LIST->",
    "+",
    "NOT",
    "ISNULL",
    "SIZE",
    "[",
    "]",
]
COLLECTIONS = [
    "[ 1 2.5 ]",
    "{ 1 2 }",
    "{ 'j' $i 'k' $line }",
    "$map CLONE SWAP DROP",
    "$line",
    "$a",
]
# Strings are compared by words of eight bytes.
WORDS = ["", "j", "é", *("w" * size + end for size in (6, 7, 8, 15, 23, 24) for end in "ab")]
DEFAULTS = [
    "NEWGTS 'x' RENAME",
    "{ 1 [ 2 ] }",
    "1 2",
    "1 +",
    "1 0 /",
    "[ DUP ]",
    "$i 2 % 0 == <% 1 %> IFT 2 *",
    "<% 1 $i 2 % 0 == <% 2 NRETURN %> IFT 1 0 / %> EVAL",
]
WAYS_OUT = ["BREAK", "CONTINUE", "RETURN", "2 NRETURN", "3 NRETURN", "FAIL", "RETHROW", "STOP"]
PRELUDE = """
0 'a' CSTORE 1 'b' CSTORE 2 'c' CSTORE 3 'd' CSTORE 0 'i' CSTORE '1,2,3' 'line' CSTORE
[] 'turns' CSTORE [ 1 2 3 ] 'list' CSTORE {} 'map' CSTORE NEWGTS 'series' CSTORE
NEWENCODER 'encoder' CSTORE <% 1 + %> 'f' CSTORE <% %> 'g' CSTORE
"""


class Programs:
    def __init__(self, draw):
        self.draw = draw

    def pick(self, *choices):
        choice = self.draw.choice(choices)
        return choice() if callable(choice) else choice

    def name(self):
        return self.pick(*VARIABLES)

    def name_as_text(self):
        return f"'{self.name()}'"

    def number(self, depth=2):
        def inner():
            return self.number(depth - 1)

        if self.draw.random() < 0.03:
            return f"$i {self.pick(2, 3, 5)} % 0 == <% {self.pick(*ODD_VALUES)} %> <% 4 %> IFTE"
        if depth == 0:
            return self.pick("$i", "$i", f"${self.name()}", str(self.draw.randint(-2, 9)), "1.5")
        return self.pick(
            inner,
            lambda: f"{inner()} {inner()} {self.pick('+', '-', '*', '/', '%', 'MAX')}",
            lambda: f"{inner()} DUP {self.pick('-', '*')}",
            lambda: f"{inner()} {inner()} SWAP -",
            lambda: f"{inner()} DUP '{self.name()}' STORE",
            lambda: f"${self.name()} {inner()} '{self.name()}' STORE",
            lambda: f"$list {inner()} 3 % GET",
            lambda: f"{inner()} {self.pick('TOLONG', 'TODOUBLE', 'ABS', '$list SIZE MIN')}",
            lambda: f"$map {self.key()} GET DUP ISNULL <% DROP 0 %> IFT",
            lambda: f"{inner()} TOSTRING {self.pick('TOLONG', 'TODOUBLE', 'SIZE')}",
            lambda: f"$line ',' SPLIT {self.pick(0, 1, -1)} GET {self.pick('TOLONG', 'TODOUBLE')}",
            lambda: f"[ {inner()} {inner()} ] {self.pick('SIZE', '1 GET', 'LIST-> DROP +')}",
            lambda: f"{self.text()} SIZE",
            lambda: f"{{ 'k' {inner()} }} 'k' GET",
            lambda: f"{{ 'j' 1 {self.key()} {inner()} }} '{self.pick('j', 'k')}' GET",
            lambda: f"{inner()} {self.pick('@f', '$f EVAL', self.name_as_text() + ' LOAD +')}",
            lambda: f"{self.truth(depth - 1)} <% {inner()} %> <% {inner()} %> IFTE",
        )

    def text(self):
        """A chain of `+`, which may meet halves of a surrogate pair, a long string or a number."""
        halves = ["'😀' 0 1 SUBSTRING", "'😀' 1 1 SUBSTRING"]
        parts = ["$line", "','", "''", "'é'", "$i TOSTRING", "DUP", f"'{'x' * 300}'", *halves]
        chain = (f"{self.pick(*parts, '$line', '$a')} +" for _ in range(self.draw.randint(1, 4)))
        return f"{self.pick('$line', '$i TOSTRING', halves[0])} {' '.join(chain)}"

    def key(self):
        return self.pick(
            "'k'", self.word, "$i 12 %", "$i 20 % TOSTRING", "$line", f"${self.name()} TYPEOF"
        )

    def word(self):
        return f"'{self.pick(*WORDS)}'"

    def changing_word(self):
        return f"[ {self.word()} {self.word()} {self.pick(self.word, '$line', '$a')} ] $i 3 % GET"

    def truth(self, depth=1):
        relation = self.pick("<", "<=", "==", "!=", ">", ">=")
        return self.pick(
            lambda: f"$i {self.pick(2, 3, 7)} % 0 {relation}",
            lambda: f"{self.number(depth)} {self.number(0)} {relation}",
            lambda: f"{self.number(depth)} 2 {relation} NOT",
            lambda: f"$map {self.key()} CONTAINSKEY SWAP DROP",
            lambda: f"$map {self.key()} GET NULL {self.pick('==', '!=')}",
            lambda: f"$i 4 {relation} DUP 'flag' STORE",
            lambda: f"{self.changing_word()} {self.word()} {self.pick('==', '!=', '== DUP AND')}",
            lambda: f"$map {self.changing_word()} CONTAINSKEY SWAP DROP",
            lambda: f"{self.name_as_text()} DEFINED",
            lambda: f"{self.number(0)} ISNaN {self.truth(0)} {self.pick('AND', 'OR')}",
            self.pick("true", "false"),
        )

    def resize(self):
        return f"$i 4 % == <% $l {self.pick('0 +!', '0 REMOVE DROP')} DROP %> IFT"

    def enough(self):
        """True every few times, and always in the end. RESTORE leaves its list alone."""
        return "$turns 0 +! SIZE DUP 3 % 0 == SWAP 200 > OR"

    def macro(self, depth):
        return f"<% {self.block(depth - 1)} %>"

    def names(self, count):
        return " ".join(
            self.pick("NULL", *(f"'{name}'" for name in VARIABLES * 2)) for _ in range(count)
        )

    def simple_statement(self):
        return self.pick(
            lambda: f"{self.number()} '{self.name()}' STORE",
            lambda: f"{self.number()} '{self.name()}' STORE",
            lambda: f"{self.number(1)} {self.number(0)} [ {self.names(2)} ] STORE",
            lambda: (
                f"[ {self.number(0)} {self.number(0)} ] [ {self.names(self.pick(2, 2, 3))} ] LSTORE"
            ),
            lambda: (
                f"$line ',' SPLIT LIST-> DROP [ {self.names(3)} ] STORE 5 '{self.name()}' STORE"
            ),
            lambda: f"$line ',' SPLIT [ {self.names(self.pick(2, 3))} ] LSTORE",
            lambda: "$line ',' SPLIT 'list' STORE",
            lambda: f"${self.name()} {self.number(0)} [ 'a' 'b' ] $i 2 % GET STORE",
            lambda: f"${self.name()} $list [ {self.names(2)} ] DUP DROP LSTORE",
            lambda: f"${self.name()} {{ {self.name_as_text()} {self.number(0)} }} MSTORE",
            lambda: (
                f"{self.pick('{ 1 [ 2 ] }', '$map', '1', '$i 20 == <% INFOMODE %> IFT { }')} INFO"
            ),
            lambda: f"$map {self.pick(self.number, '$line', '$list')} {self.key()} PUT DROP",
            lambda: (
                f"$list {self.pick(self.number, '$line')} {self.pick(0, -1, '$i 5 %')} SET DROP"
            ),
            lambda: f"$map {self.number(0)} {self.changing_word()} PUT {self.key()} REMOVE 2 DROPN",
            lambda: f"$list {self.pick(self.number, '$line', self.text)} +! 0 REMOVE 2 DROPN",
            lambda: f"[ {self.number(0)} $line {self.text()} ] '{self.pick('list', 'a')}' STORE",
            lambda: f"$series $i NaN NaN NaN {self.number(1)} ADDVALUE DROP",
            lambda: (
                f"{self.pick('$series', '$encoder')} "
                f"[ {self.number(0)} {self.pick('', 'NaN NaN NaN', '5')} {self.number(1)} ] "
                "ADDVALUE DROP"
            ),
            lambda: f"[ {self.number(1)} ] '{self.name()}' CSTORE",
            lambda: f"{self.pick(*DEFAULTS)} '{self.name()}' CSTORE",
            lambda: f"$i 9 % 0 == <% '{self.name()}' FORGET %> IFT",
            lambda: f"{self.number(1)} POPR1 PUSHR1",
            lambda: f"{self.truth()} <% {self.pick(*WAYS_OUT)} %> IFT",
            lambda: f"[ {self.key()} {self.number(1)} ]",
            self.number,
            self.text,
            self.pick(*STACK_WORDS),
            "@g",
        )

    def statement(self, depth):
        if depth == 0 or self.draw.random() < 0.6:
            return self.simple_statement()
        body, other = self.macro(depth), self.macro(depth)
        return self.pick(
            lambda: f"{self.truth()} {body} IFT",
            lambda: f"{self.truth()} {body} {other} IFTE",
            lambda: f"<% {self.truth()} %> {body} {self.pick('IFT', other + ' IFTE')}",
            lambda: f"<% {self.truth()} %> {body} <% {self.number(0)} %> {other} <% %> 2 SWITCH",
            lambda: f"1 {self.pick(3, 2.5, '$i 4 %')} <% '{self.name()}' STORE {body} EVAL %> FOR",
            lambda: f"1 3 {body} {self.pick('false', 'true')} FOR",
            lambda: f"{self.pick(*COLLECTIONS)} {body} {self.pick('', 'true')} FOREACH",
            lambda: f"<% {self.enough()} NOT %> {body} {self.pick('', 'true')} WHILE",
            lambda: f"{body} <% {self.enough()} %> UNTIL",
            lambda: f"1 5 <% 2 + %> {body} {self.pick('', 'false')} FORSTEP",
            lambda: f"{self.pick(*COLLECTIONS)} {body} {self.pick('LMAP', 'false LMAP')}",
            lambda: f"[ 1 2 3 ] DUP 'l' STORE <% {self.resize()} %> LMAP",
            lambda: (
                f"[ 1 2 3 ] <% {body} EVAL {self.truth()} %> {self.pick('LFILTER', 'FILTERBY')}"
            ),
            lambda: (
                f"[ 3 1 2 ] <% {body} EVAL {self.number(1)} %> "
                + self.pick("SORTBY", "SORTWITH", "GROUPBY", "'m' STORE $m LMAP")
            ),
            lambda: self.pick("[ 0 {} ]", "{{ 'k' {} 2 }}", "( {} ) SIZE", "[[ {} ]]").format(
                f"1 {self.pick(2, '$i 3 %')} {body} FOR"
            ),
            lambda: f"{body} {other} {self.pick('<% %>', self.macro(1))} TRY",
            lambda: f"SAVE 'context' STORE {body} EVAL $context RESTORE",
            lambda: f"<% {self.block(0).replace('@g', '')} %> 'g' STORE",
            lambda: f"<% {self.pick('2 *', '1 -', 'DUP 2 > <% 2 / @f %> IFT')} %> 'f' STORE",
        )

    def block(self, depth):
        return " ".join(self.statement(depth) for _ in range(self.draw.randint(1, 4)))

    def guarded_block(self):
        """A block that logs its errors, and the depth of the stack at each, and goes on."""
        catch = "$log DEPTH +! DROP " + self.pick(
            "", "1 'a' STORE 2 'b' STORE 3 'c' STORE 4 'd' STORE"
        )
        return f"<% {self.block(2)} %> <% {catch} %> <% %> TRY"

    def program(self):
        body = self.block(2) if self.draw.random() < 0.2 else self.guarded_block()
        return f"{PRELUDE} [] 'log' STORE 1 30 <% 'i' STORE {body} %> FOR"

    def job(self):
        body = f"{self.guarded_block()} STACKTOLIST DUP SIZE [ $line $a $b $c $d ] 3 ->LIST"
        each = f"'line' STORE DROP $i 1 + 'i' STORE {body} $i SWAP 2 ->LIST"
        end = "[ $log [ $map $list $series $encoder ] ]"
        return f"{PRELUDE} [] 'log' CSTORE <% {end} %> <% {each} %> IFTE"

    def job_of_pairs(self):
        """Its loops leave pairs, which it may look at again, or fail with."""

        def loop():
            pair = self.pick(f"[ $word {self.number(1)} ]", "$word $list 2 ->LIST", "[ $i $line ]")
            turn = self.pick(pair, pair, f"{self.truth(0)} <% {pair} %> IFT")
            items = self.pick("$line ',' SPLIT", "[ 1 2 ]", "$map CLONE SWAP DROP KEYLIST")
            return f"{items} <% 'word' STORE {glance()} {turn} %> FOREACH"

        def glance():
            look = self.pick(
                "DEPTH 'a' STORE",
                "DEPTH 0 > <% DUP 'list' STORE %> IFT",
                "DEPTH 1 > <% SWAP %> IFT",
                "<% DROP %> <% %> <% %> TRY",
                "$list $i 0 SET DROP",
                "[ $i $a ]",
                "CLEAR",
                "STOP",
            )
            return self.pick("", "", look, f"$i 3 % 0 == <% {look} %> IFT")

        body = " ".join(f"{glance()} {loop()}" for _ in range(self.draw.randint(1, 2)))
        each = f"<% {body} {glance()} %> <% STACKTOLIST SIZE $i 2 ->LIST %> <% %> TRY"
        each = self.pick(each, each, f"{body} {glance()}")
        return f"{PRELUDE} <% %> <% 'line' STORE DROP $i 1 + 'i' STORE {each} %> IFTE"


EDGES = [
    *["0", "1", "-1", "7", "MAXLONG", "MINLONG", "9007199254740993", "-9007199254740992"],
    *["0.0", "-0.0", "2.5", "-1.0", "NaN", "9007199254740992.0", "1 0.0 /", "MAXLONG TODOUBLE"],
]
STRAYS = ["NULL", "'text'", "[ 1 ]", "true"]


class Calculations(Programs):
    """Loops over numbers that mostly keep their types, with many variables and few errors."""

    def name(self):
        return self.pick(*"abcd", *"abcdefghijklmn")

    def number(self, depth=2):
        def inner():
            return self.number(depth - 1)

        if depth == 0:
            return self.pick("$x", "$y", "$i", *[f"${self.name()}"] * 3, self.pick(*EDGES))
        return self.pick(
            inner,
            lambda: f"{inner()} {inner()} {self.pick('+', '-', '*', 'MIN', 'MAX')}",
            lambda: f"{inner()} {inner()} {self.pick('+', '-', '/', '%', 'MIN', 'MAX')}",
            lambda: f"{inner()} {self.pick('TOLONG', 'TODOUBLE', 'ABS', 'DUP *', '@f')}",
            lambda: f"{inner()} {self.pick('SQRT', 'FLOOR', 'TOSTRING TODOUBLE', '$i +')}",
            lambda: f"$list {self.pick(0, 1, -1, '$i 3 %', '$i 3 % 1 -')} GET",
            lambda: f"{self.truth(depth - 1)} <% {inner()} %> <% {inner()} %> IFTE",
        )

    def truth(self, depth=1):
        relation = self.pick("<", "<=", "==", "!=", ">", ">=")
        test = f"{self.number(depth)} {self.number(0)} {relation}"
        return self.pick(
            test,
            test,
            f"{test} NOT",
            f"{test} DUP 'flag' STORE",
            f"{test} {self.pick('$flag', '$x ISNaN', '$y ISNULL')} {self.pick('AND', 'OR')}",
        )

    def statement(self, depth):
        store = f"{self.number()} '{self.name()}' STORE"
        if depth == 0:
            return store
        return self.pick(
            store,
            store,
            lambda: f"$list {self.number(1)} {self.pick(0, -1, '$i 3 %')} SET DROP",
            lambda: f"{self.truth()} {self.macro(depth)} {self.macro(depth)} IFTE",
            lambda: f"{self.number(0)} 1 3 <% {self.block(0)} + %> FOR '{self.name()}' STORE",
            lambda: f"$list <% '{self.name()}' STORE {self.block(0)} %> FOREACH",
            lambda: f"[ $a ] '{(name := self.name())}' STORE ${name} 0 GET '{name}' STORE",
        )

    def column(self, count):
        """Of one type, but for a few."""
        usual = self.pick(["3", "-4", "11"], ["0.5", "-3.25", "8.0"], ["1", "1.0"], EDGES)
        return [self.pick(*self.pick(*[usual] * 20, EDGES, EDGES, STRAYS)) for _ in range(count)]

    def begin(self):
        stores = (f"{self.pick('0', '1.5', '2')} '{name}' STORE" for name in "abcdefghijklmn")
        macro = "<% DUP 1 > <% 100 MIN 3 / @f 1 + %> IFT %> 'f' STORE"
        return f"{' '.join(stores)} false 'flag' STORE [ 1 2.5 3 ] 'list' STORE {macro}"

    def turn(self):
        """It leaves a list of all that it may have changed."""
        state = " ".join(f"${name}" for name in "abcdefghijklmn")
        recover = "DEPTH 'a' STORE CLEAR 1 'b' STORE 2.5 'c' STORE"
        return f"<% {self.block(1)} %> <% {recover} %> <% %> TRY [ {state} $flag $list CLONE ]"

    def program(self):
        x, y = (" ".join(self.column(60)) for _ in "xy")
        take = "'turn' STORE $turn 'i' STORE $xs $i GET 'x' STORE $ys $i GET 'y' STORE"
        note = "$turn 7 % 0 == <% $log SWAP +! %> IFT DROP"
        loop = f"0 59 <% {take} {self.turn()} {note} %> FOR"
        return f"[ {x} ] 'xs' STORE [ {y} ] 'ys' STORE [] 'log' STORE {self.begin()} {loop}"
