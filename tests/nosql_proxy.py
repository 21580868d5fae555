"""A stand-in for Oracle NoSQL's HTTP proxy, which speaks borneo's wire protocol on loopback.

It knows only the statements that our reader writes. Its answers follow those of release 25.3.
"""

import json
import operator
import re
import threading
import zlib
from base64 import b64encode
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from borneo import nson_protocol as wire
from borneo.common import ByteInputStream
from borneo.nson import Proto
from borneo.serdeutil import SerdeUtil

_TESTS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt}
_TESTS |= {">=": operator.ge}
_SELECT = r"(?:DECLARE .*; )?SELECT (.*) FROM (\S+) \$t WHERE (.*)"
_TEST = r'\$t\."(\w+)" (\S+) (?:cast\()?(\$?\w+)(?: AS \w+\))?'


class Time(str):
    """A TIMESTAMP, as ISO 8601 text with nine decimals."""


def _on_the_wire(value, is_cast):
    if isinstance(value, dict):
        return {key: _on_the_wire(item, is_cast) for key, item in value.items()}
    if isinstance(value, list):
        return [_on_the_wire(item, is_cast) for item in value]
    return datetime.fromisoformat(value[:26]) if isinstance(value, Time) and not is_cast else value


class Refusal(Exception):
    """With the code and the message of an error."""


class Proxy(ThreadingHTTPServer):
    def __init__(self, tls=None, login=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.login = login
        self.partitions = 10
        self.tables = {}
        """For each name, the definition and the rows."""
        self.requests = []
        self.rows_sent = 0
        self.fault = None
        """What happens once `rows_sent` reaches 5: "error", "hang up" or "half an answer"."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        self.requests.append(request)
        code, payload = request[wire.HEADER][wire.OP_CODE], request[wire.PAYLOAD]
        if code == SerdeUtil.OP_CODE.GET_TABLE:
            definition, _ = self._table(request[wire.HEADER][wire.TABLE_NAME])
            return {wire.TABLE_SCHEMA: json.dumps(definition)}
        if code == SerdeUtil.OP_CODE.PREPARE:
            return self._prepare(payload[wire.STATEMENT])
        if self.fault == "error" and self.rows_sent >= 5:
            raise Refusal(SerdeUtil.SERVER_OTHER_ERROR.UNKNOWN_ERROR, "a shard is down")
        return self._query(payload)

    def _table(self, name):
        if name not in self.tables:
            raise Refusal(SerdeUtil.USER_ERROR.TABLE_NOT_FOUND, f"Table not found: {name}")
        return self.tables[name]

    def _prepare(self, statement):
        partition = re.search(r"partition\(\$t\) = (\d+)", statement)
        is_empty = partition and int(partition[1]) > self.partitions
        return {
            wire.PREPARED_QUERY: bytearray(statement.encode()),
            wire.QUERY_PLAN_STRING: "SEQ_CONCAT" if is_empty else "SINGLE_PARTITION",
        }

    def _passes(self, definition, row, test, variables):
        if partition := re.fullmatch(r"partition\(\$t\) = (\d+)", test):
            shard_key = repr([row[name] for name in definition["shardKey"]])
            return zlib.crc32(shard_key.encode()) % self.partitions + 1 == int(partition[1])
        name, sign, variable = re.fullmatch(_TEST, test).groups()
        return _TESTS[sign](row[name], variables[variable])

    def _query(self, payload):
        """Every other page is empty, as are the first and the last."""
        selected, name, tests = re.fullmatch(
            _SELECT, payload[wire.PREPARED_QUERY].decode()
        ).groups()
        variables = {v[wire.NAME]: v[wire.VALUE] for v in payload.get(wire.BIND_VARIABLES, [])}
        variables |= {"true": True, "false": False}
        definition, rows = self._table(name)
        for test in tests.split(" AND "):
            rows = [row for row in rows if self._passes(definition, row, test, variables)]
        turn, size = int(payload.get(wire.CONTINUATION_KEY, 0)), payload[wire.NUMBER_LIMIT]
        rest = rows[turn // 2 * size :]
        page = [
            {key: _on_the_wire(cell, f'cast($t."{key}"' in selected) for key, cell in row.items()}
            for row in rest[: turn % 2 * size]
        ]
        self.rows_sent += len(page)
        more = {wire.CONTINUATION_KEY: bytearray(b"%d" % (turn + 1))} if rest else {}
        return {wire.QUERY_RESULTS: page, **more}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _send(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        given = self.headers["Authorization"]
        if given in ("Bearer token", "Basic " + b64encode(self.server.login.encode()).decode()):
            self._send(b'{"token": "token", "expireAt": 99999999999999}')
        else:
            self._send(b"Authentication failed", 401)

    def do_POST(self):
        body = bytearray(self.rfile.read(int(self.headers["Content-Length"])))
        fault = self.server.rows_sent >= 5 and self.server.fault
        if fault == "hang up":
            self.close_connection = True
            return
        try:
            if self.server.login and self.headers["Authorization"] != "Bearer token":
                raise Refusal(SerdeUtil.USER_ERROR.INVALID_AUTHORIZATION, "no login")
            answer = self.server.answer(Proto.nson_to_value(ByteInputStream(body[2:])))
        except Refusal as refusal:
            answer = dict(zip([wire.ERROR_CODE, wire.EXCEPTION], refusal.args, strict=True))
        encoded = Proto.value_to_nson(answer)
        self._send(encoded[: len(encoded) // 2] if fault == "half an answer" else encoded)
