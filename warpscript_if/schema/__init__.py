"""Tables for Pig and SQL, from a record type or a job's output: see docs/schemas.md."""

from warpscript_if.schema.schema import Schema, of
from warpscript_if.schema.series import POINT_COLUMNS, points
from warpscript_if.schema.sql import DIALECTS

__all__ = ["DIALECTS", "POINT_COLUMNS", "Schema", "of", "points"]
