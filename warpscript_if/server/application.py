"""The HTTP server."""

from __future__ import annotations

import asyncio
import logging
import os
import re
import socket
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module

from aiohttp import web

from warpscript_if._engine.environment import TICKS_PER_SECOND, Environment
from warpscript_if._engine.kinds import size_in_bytes
from warpscript_if._host.library import load_functions
from warpscript_if.errors import InputError, WarpScriptError
from warpscript_if.server.access import SECRET_HEADERS, Access, is_loopback
from warpscript_if.server.execution import Request, execute, too_large
from warpscript_if.server.isolation import Aborted, isolated
from warpscript_if.server.options import DEFAULTS, SECRET_VARIABLE, ServeOptions
from warpscript_if.server.replies import Reply, error_reply, header_text
from warpscript_if.server.stores import Change, RequestStore, commit
from warpscript_if.stack import environment_of
from warpscript_if.store import Store

_PATH = r"(?s)(?:/(?P<prefix>[^/]+))?/api/v0/(?P<endpoint>exec|check)(?:/(?P<definitions>.*))?"
_SHORTEST_SECRET = 16
_OFTEN_IMPORTED = (
    "difflib",
    "numpy",
    "warpscript_if._engine.threads",
    "warpscript_if._host.failures",
    "warpscript_if._host.objects",
    "warpscript_if._host.services.macros",
    "warpscript_if._host.services.store",
    "warpscript_if._host.services.time_zones",
    "warpscript_if.errors.hints",
)


class Server:
    def __init__(self, options: ServeOptions, secret: str | None) -> None:
        self._options = options
        self._access = Access(options["allow_origin"], secret)
        self._max_size = size_in_bytes(options["max_size"])
        self._max_memory = size_in_bytes(options["max_memory"])
        self._turns = asyncio.Semaphore(options["max_requests"])
        self._environment = environment_of(options)
        store = self._environment.store
        if not isinstance(store, Store | None):
            raise InputError("serve takes its store from files: clients can call a server directly")
        self._store = store or Store(timeunits=self._environment.timeunits)
        self._prepare()

    def _prepare(self) -> None:
        """Does once what each request's process would otherwise do."""
        self._environment.new_stack()  # refuses a bad param
        list(self._store)  # sorts its points
        load_functions(None)
        for module in _OFTEN_IMPORTED:
            import_module(module)

    def application(self) -> web.Application:
        application = web.Application(
            client_max_size=self._max_size + 1,  # some releases refuse this size itself
            handler_args={"auto_decompress": False},  # which is done within the request's limits
        )
        application.router.add_route("*", "/{path:(?s:.*)}", self._handle)
        return application

    async def _handle(self, request: web.Request) -> web.Response:
        refusal = self._access.foreignness(request.headers)
        reply = error_reply(403, refusal) if refusal else await self._route(request)
        ticks_per_second = TICKS_PER_SECOND[self._environment.timeunits]
        headers = reply.headers | {"X-Warp10-Timeunit": str(ticks_per_second)}
        headers |= {
            "Access-Control-Expose-Headers": ",".join(name for name in headers if name[0] in "Xx"),
            "Vary": "Accept-Encoding, Origin",
        }
        if not refusal and "Origin" in request.headers:
            headers["Access-Control-Allow-Origin"] = request.headers["Origin"]
        return web.Response(status=reply.status, headers=headers, body=reply.body)

    async def _route(self, request: web.Request) -> Reply:
        if request.method == "OPTIONS":  # a browser sends no credentials with it
            return _preflight(request)
        path = re.fullmatch(_PATH, request.path)
        if not self._access.is_authorised(request.headers, path["prefix"] if path else None):
            return error_reply(403, "this server needs its secret")
        if not path or (path["prefix"] or self._access.secret) != self._access.secret:
            return error_reply(404, "this server has only /api/v0/exec and /api/v0/check")
        if path["endpoint"] == "check":
            return Reply(200, {}, b"")
        try:
            body = await asyncio.wait_for(request.read(), self._options["max_time"])
        except web.HTTPRequestEntityTooLarge:
            return error_reply(413, too_large(self._max_size))
        except asyncio.TimeoutError:
            return error_reply(408, "the script took too long to arrive")
        work = partial(self._execute, _described(request, body, path["definitions"] or ""))
        try:
            async with self._turns:
                reply, changes = await isolated(work, self._seconds_for(request), self._max_memory)
        except Aborted as error:
            return error_reply(500, str(error))
        except OSError as error:
            return error_reply(503, f"cannot start a process for the request: {error}")
        if changes:
            commit(self._store, changes)
        return reply

    def _execute(self, request: Request) -> tuple[Reply, list[Change]]:
        """In the request's own process."""
        store = RequestStore(self._store, writable=self._options["writable"])
        self._environment.store = store
        return execute(request, self._environment, self._max_size), store.changes

    def _seconds_for(self, request: web.Request) -> float:
        """A client may ask for less, in milliseconds or in ISO 8601."""
        asked, seconds = request.headers.get("X-Warp10-Timebox", "0"), 0.0
        with suppress(ValueError, OverflowError, WarpScriptError):
            is_iso = asked.startswith("P")
            seconds = Environment().run("DURATION", asked)[0] / 1e6 if is_iso else int(asked) / 1e3
        return seconds if 0 < seconds < self._options["max_time"] else self._options["max_time"]


def _preflight(request: web.Request) -> Reply:
    asked = request.headers.get("Access-Control-Request-Headers", "")
    headers = {
        "Access-Control-Allow-Methods": "OPTIONS,POST,GET",
        "Access-Control-Allow-Headers": header_text(asked),
        "Access-Control-Allow-Private-Network": "true",
        "Access-Control-Max-Age": "7200",
    }
    return Reply(200, headers, b"")


def _described(request: web.Request, body: bytes, definitions: str) -> Request:
    headers, variables = request.headers, dict[str, object]()
    if variable := headers.get("X-Warp10-ExposeHeaders"):
        names = (str(name) for name in headers if name.lower() not in SECRET_HEADERS)
        variables[variable] = {name: headers.getall(name) for name in names}
    accepts_gzip = re.search(
        r"(?i)\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", headers.get("Accept-Encoding", "")
    )
    return Request(
        body,
        request.content_type,
        request.charset,
        headers.get("Content-Encoding", "identity").lower(),
        list(filter(None, definitions.split("/"))),
        variables,
        bool(accepts_gzip),
    )


def _listener(host: str, port: int, secret: str | None) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError) as error:
        raise InputError(f"cannot listen on {host!r}: {error}") from None
    if secret is None and not is_loopback(str(address[0])):
        raise InputError(
            f"{host} is not loopback, so others could run scripts and read the store: "
            f"set {SECRET_VARIABLE} to a secret that clients must send"
        )
    return socket.create_server(address, family=family)


def serve(options: ServeOptions) -> None:
    """Until Ctrl-C or SIGTERM."""
    options, secret = DEFAULTS | options, os.environ.get(SECRET_VARIABLE)
    if secret is not None and len(secret) < _SHORTEST_SECRET:
        raise InputError(f"{SECRET_VARIABLE} must have at least {_SHORTEST_SECRET} characters")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("warpscript_if").setLevel(logging.INFO)  # for LOGMSG
    with _listener(options["host"], options["port"], secret) as listener:
        server = Server(options, secret)
        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/api/v0/exec"
        web.run_app(
            server.application(),
            sock=listener,
            print=lambda _: print(f"Serving {url}", file=sys.stderr, flush=True),
            access_log=None,  # a path may hold the secret
            handler_cancellation=True,  # a client that hangs up ends its script
            shutdown_timeout=1,
        )
