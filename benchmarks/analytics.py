"""Times the analytics functions on large series, beside the usual Python library for each.

Run it with the `test` extra installed. It prints the least CPU time of a few runs.
"""

import time
import timeit

import numpy as np
import pywt
from scipy import interpolate, signal, stats
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.tsa.seasonal import STL

import warpscript_if as ws

SIZE, QUADRATIC_SIZE, WAVELET_SIZE = 100_000, 5_000, 2**17

SETUP = f"""
1 PRNG
<% 'n' STORE NEWGTS 1 $n <% 'i' STORE $i 2 * NaN NaN NaN $i 0.26 * SIN SRAND + ADDVALUE %> FOR
   'g' STORE [ $g bucketizer.last 0 2 0 ] BUCKETIZE 0 GET SORT %> 'make' STORE
{SIZE} @make 'long' STORE {WAVELET_SIZE} @make 'dyadic' STORE
{QUADRATIC_SIZE} @make 'a' STORE {QUADRATIC_SIZE} @make 'b' STORE
$long TICKLIST <% DROP 1 - %> LMAP 'between' STORE
$long VALUES 'values' STORE $values [ 0 31 ] SUBLIST 'query' STORE
[ 1 300 <% DROP [ 1 300 <% DROP SRAND %> FOR ] %> FOR ] ->MAT 'matrix' STORE
"""


def cases(stack):
    """Each script, and what does the same from Python, if anything common does."""
    names = ("long", "dyadic", "matrix")
    long, dyadic, matrix = (stack.variables[name] for name in names)
    x, y, wide = long.ticks, long.values.copy(), dyadic.values.copy()
    return {
        "$long true ZSCORETEST": lambda: stats.median_abs_deviation(y),
        "$long 50 false ESDTEST": None,
        "$long 50 true ESDTEST": None,
        "$long 24 40 10 HYBRIDTEST": None,
        "$long { 'PERIOD' 24 } STL": lambda: STL(
            y, 24, trend=47, trend_jump=5, low_pass_jump=3
        ).fit(2, 0),
        "$long 50 2 0 1 RLOWESS": lambda: lowess(y, x, 50 / SIZE, 2, is_sorted=True),
        "$long 0.3 SINGLEEXPONENTIALSMOOTHING": lambda: signal.lfilter([0.3], [1, -0.7], y),
        "$long false KURTOSIS": lambda: stats.kurtosis(y),
        "$long LR": lambda: stats.linregress(x, y),
        "$long 3 POLYFIT": lambda: np.polyfit(x, y, 3),
        "$long $long [ 0 2 4 6 ] CORRELATE": lambda: [np.corrcoef(y, y) for _ in range(4)],
        "$long PROB": lambda: np.unique(y, return_inverse=True, return_counts=True),
        "$long 1000 LTTB": None,
        "$long UPPERHULL": None,
        "$a $b 0 DTW": None,
        "$values $query 5 OPTDTW": None,
        "$long 32 8 16 PATTERNS": None,
        "$a 32 8 4 3 false 0.0 DISCORDS": None,
        "$long FFT": lambda: np.fft.fft(y),
        "$long 'blackman' FFTWINDOW": lambda: y * np.blackman(SIZE),
        "$dyadic 'db4' FDWT": lambda: pywt.wavedec(wide, "db4", "periodization"),
        "[ [ $long ] filler.spline $between ] FILL": lambda: interpolate.CubicSpline(x, y)(x - 1),
        "$matrix INV": lambda: np.linalg.inv(matrix),
    }


def milliseconds(action):
    return 1000 * min(timeit.repeat(action, timer=time.process_time, repeat=5, number=1))


def main():
    stack = ws.Stack()
    stack.exec(SETUP)
    print(f"{'':45}{'ours':>10}{'library':>10}")
    for script, peer in cases(stack).items():
        ours = milliseconds(lambda script=script: stack.exec(f"{script} CLEAR"))
        print(f"{script:45}{ours:10.2f}" + (f"{milliseconds(peer):10.2f}" if peer else ""))


if __name__ == "__main__":
    main()
