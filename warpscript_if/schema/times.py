"""A time in a file is ticks, or ISO 8601 if its table passed through a job. Each loads as ticks.

Few targets keep nanoseconds or round as we would, so they parse only the whole seconds.
"""

from __future__ import annotations

import re
from datetime import datetime, timezone
from typing import NamedTuple

_DIGITS = {"ms": 3, "us": 6, "ns": 9}
_ISO = ".+[-:].*"  # which no whole number matches
_FRACTION = "[.][0-9]+"
_EPOCH_SECONDS = "CAST(extract(epoch FROM CAST({instant} AS TIMESTAMPTZ)) AS BIGINT)"
_SECONDS = {
    "mysql": "(TIMESTAMPDIFF(SECOND, '1970-01-01', LEFT({instant}, 19))"
    " - TIME_TO_SEC(REPLACE(REPLACE(SUBSTR({instant}, 20), 'Z', '0'), '+', '')) DIV 1)",
    "postgres": _EPOCH_SECONDS,
    "duckdb": _EPOCH_SECONDS,
    "hive": "unix_timestamp({instant}, \"yyyy-MM-dd'T'HH:mm:ssXXX\")",
    "spark": "unix_seconds(CAST({instant} AS TIMESTAMP))",
}


class Time(NamedTuple):
    """How to read the cells of one column."""

    parts: str
    """"timestamp", "date" or "time"."""
    timeunits: str

    @property
    def _day(self) -> str:
        """What goes before a cell, to make it a timestamp."""
        return "1970-01-01T" * (self.parts == "time")

    def ticks(self, cell: str) -> int:
        if not re.fullmatch(_ISO, cell):
            return int(cell)
        digits, fraction = _DIGITS[self.timeunits], re.search(_FRACTION, cell)
        whole = re.sub(_FRACTION, "", self._day + cell).replace("Z", "+00:00")
        moment = datetime.fromisoformat(whole)
        seconds = int(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())
        return seconds * int(10**digits) + int(
            fraction[0][1:].ljust(digits, "0") if fraction else 0
        )

    def in_sql(self, dialect: str, cell: str) -> str:
        digits, long = _DIGITS[self.timeunits], "SIGNED" if dialect == "mysql" else "BIGINT"
        whole = f"regexp_replace({cell}, '{_FRACTION}', '')"
        fraction = f"regexp_replace(regexp_replace({cell}, '^[^.]*[.]?', ''), '[^0-9].*', '')"
        rest = f" + CAST(rpad({fraction}, {digits}, '0') AS {long})"
        if self.parts == "date":
            instant, rest = f"concat(substr({cell}, 1, 10), 'T00:00:00Z')", ""
        elif self.parts == "time":
            instant = f"concat('{self._day}', {whole}, 'Z')"
        else:
            instant = f"concat({whole}, CASE length({whole}) WHEN 19 THEN 'Z' ELSE '' END)"
        seconds = _SECONDS[dialect].format(instant=instant)
        return (
            f"(CASE WHEN {cell} LIKE '{'_%-%' if self.parts == 'date' else '%:%'}'\n"
            f"        THEN {seconds} * {10**digits}{rest}\n"
            f"        ELSE CAST({cell} AS {long}) END)"
        )

    def in_pig(self, cell: str) -> str:
        digits = _DIGITS[self.timeunits]
        whole = f"CONCAT('{self._day}', REPLACE({cell}, '{_FRACTION}', ''))"
        zone = {"date": "'T00:00:00Z'", "time": "'Z'"}.get(self.parts)
        zone = zone or f"(SIZE({whole}) == 19L ? 'Z' : '')"
        seconds = f"ToUnixTime(ToDate(CONCAT({whole}, {zone})))"
        fraction = f"CONCAT(REPLACE({cell}, '^[^.]*[.]?|[^0-9].*', ''), '{'0' * digits}')"
        return (
            f"({cell} MATCHES '{_ISO}' ? {seconds} * {10**digits}L"
            f" + (long)SUBSTRING({fraction}, 0, {digits}) : (long){cell})"
        )
