"""Has pytest show where two series first differ. It finds this through an entry point."""

import sys


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    # Without the core there are no series, and other projects' tests need not load it.
    if op != "==" or "warpscript_if._core" not in sys.modules:
        return None
    from warpscript_if._display.markup import brief
    from warpscript_if.exploring.differences import differences

    try:
        first = next(differences(left, right), None)
    except Exception:  # from the == or repr of some other object, such as an array
        return None
    if not (first and first.is_in_series):
        return None
    return [f"{brief(left, 40)} == {brief(right, 40)}", *first.lines()]
