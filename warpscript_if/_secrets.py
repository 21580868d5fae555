"""Keeps credentials from scripts, splits and messages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from warpscript_if.errors import InputError

_MASK = "***"
# A key may go on past these words, as it does with a suffix. One with an @ is meant for a macro.
_SECRET_KEY = (
    r"(?i)[^@]*((password|passwd|secret|credentials?|\bpwd|(secret|access|account).?key"
    r"|(session|oauth2?).*token|\bjdbc\.username)(\.|$)|^oracle\.kv\.auth\.)[^@]*"
)
_SECRETS_IN_URLS = [
    r"(://[^:/\s]*:(?!\d+/)).*(?=@)",
    r"(?i)([?&;]\w*(?:password|pwd)=)[^&;]*",
    r"(jdbc:oracle:\w+:[^/@]*/).*(?=@)",
]


def redacted(conf: Mapping[str, str]) -> dict[str, str]:
    """Without the keys that hold credentials, and with the passwords in URLs masked."""
    return {
        key: masked(str(value)) for key, value in conf.items() if not re.fullmatch(_SECRET_KEY, key)
    }


def masked(text: str, secrets: Iterable[str | None] = ()) -> str:
    for secret in filter(None, secrets):
        text = text.replace(secret, _MASK)
    for pattern in _SECRETS_IN_URLS:
        text = re.sub(pattern, rf"\1{_MASK}", text)
    return text


@contextmanager
def driver_errors(subject: str, *secrets: str | None) -> Iterator[None]:
    """Makes whatever a database's driver raises an InputError, whose traceback leaves it out."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "orig", None) or error  # SQLAlchemy wraps the driver's own
        message = masked(str(cause).strip() or type(cause).__name__, secrets)
        raise InputError(f"{masked(subject)}: {message}") from None
