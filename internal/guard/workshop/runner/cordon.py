"""What a tool has at hand: http and secrets. Both are globals of its file, and can be imported from here."""

from __future__ import annotations

import json as jsonlib
import os
from collections.abc import Mapping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator
    from email.message import Message
    from typing import Any
    from urllib.request import OpenerDirector

MAX_BODY = 32 << 20


class Secrets(Mapping[str, str]):
    """Stand-ins by name. cordon puts the real value into a request to the secret's approved host."""

    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}

    def _load(self, names: list[str]) -> None:
        self._stand_ins = {name: os.environ[name] for name in names if name in os.environ}

    def __getitem__(self, name: str) -> str:
        if name not in self._stand_ins:
            raise KeyError(f"{name}: no such secret is approved and set (see cordon_request_secret)")
        return self._stand_ins[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stand_ins)

    def __len__(self) -> int:
        return len(self._stand_ins)

    def __repr__(self) -> str:
        return f"secrets({', '.join(self)})"


class EitherWay:
    """Lets plain and async code use an object alike: with or without await, in with or async with."""

    def __await__(self) -> Generator[None, None, Any]:
        yield from ()
        return self

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    async def __aenter__(self) -> Any:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass


class HTTPError(OSError):
    """A request that failed. response is set when the cause is its status."""

    def __init__(self, words: str, response: Response | None = None) -> None:
        super().__init__(words)
        self.response = response


class Response(EitherWay):
    def __init__(self, url: str, status: int, headers: Message, content: bytes) -> None:
        self.url, self.headers, self.content = url, headers, content
        self.status_code = self.status = status
        self.ok = status < 400
        self.is_success = 200 <= status < 300

    @property
    def text(self) -> str:
        return self.content.decode(self.headers.get_content_charset("utf-8"), "replace")

    def json(self) -> Any:
        return jsonlib.loads(self.content)

    def raise_for_status(self) -> Response:
        if not self.ok:
            raise HTTPError(f"status {self.status} from {self.url.partition('?')[0]}", self)
        return self


class Client(EitherWay):
    """A small HTTP client with the call shapes of requests and httpx."""

    HTTPError = HTTPError

    def __init__(self) -> None:
        self._openers: dict[bool, OpenerDirector] = {}

    def _opener(self, redirects: bool) -> OpenerDirector:
        from urllib import request

        if redirects not in self._openers:
            opener = request.OpenerDirector()
            handlers = [request.HTTPHandler(), request.HTTPSHandler(), request.UnknownHandler()]
            if redirects:
                handlers += [request.HTTPRedirectHandler(), request.HTTPErrorProcessor(), request.HTTPDefaultErrorHandler()]
            for handler in handlers:
                opener.add_handler(handler)
            self._openers[redirects] = opener
        return self._openers[redirects]

    def request(
        self,
        method: str,
        url: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        json: object = None,
        data: Mapping[str, Any] | str | bytes | None = None,
        content: str | bytes | None = None,
        auth: tuple[str, str] | None = None,
        timeout: float | None = 20,
        follow_redirects: bool = True,
        allow_redirects: bool = True,
    ) -> Response:
        from base64 import b64encode
        from urllib import error, parse, request

        sent = {"User-Agent": "cordon-workshop", "Accept": "*/*"}
        body = data if content is None else content
        if json is not None:
            body, sent["Content-Type"] = jsonlib.dumps(json), "application/json"
        elif isinstance(body, Mapping):
            body = parse.urlencode(body, doseq=True)
        if auth:
            sent["Authorization"] = "Basic " + b64encode(":".join(auth).encode()).decode()
        parts = parse.urlsplit(url)
        added = parse.urlencode({name: value for name, value in (params or {}).items() if value is not None}, doseq=True)
        path, query = (parse.quote(part, safe="%/:=&?~+!$,;'@()*[]") for part in (parts.path, parts.query))
        url = parts._replace(path=path, query="&".join(filter(None, (query, added)))).geturl()
        payload = body.encode() if isinstance(body, str) else body
        prepared = request.Request(url, payload, {**sent, **(headers or {})}, method=method.upper())
        try:
            reply = self._opener(follow_redirects and allow_redirects).open(prepared, timeout=timeout)
        except error.HTTPError as refusal:
            reply = refusal
        except error.URLError as failure:
            raise HTTPError(f"cannot reach {parts.hostname}: {failure.reason}") from None
        with reply:
            received = reply.read(MAX_BODY + 1)
        if len(received) > MAX_BODY:
            raise HTTPError(f"the reply is larger than the limit of {MAX_BODY >> 20} MiB")
        return Response(reply.url, reply.status, reply.headers, received)

    def get(self, url: str, params: Mapping[str, Any] | None = None, **options: Any) -> Response:
        return self.request("GET", url, params=params, **options)

    def head(self, url: str, **options: Any) -> Response:
        return self.request("HEAD", url, **options)

    def post(self, url: str, data: Any = None, **options: Any) -> Response:
        return self.request("POST", url, data=data, **options)

    def put(self, url: str, data: Any = None, **options: Any) -> Response:
        return self.request("PUT", url, data=data, **options)

    def patch(self, url: str, data: Any = None, **options: Any) -> Response:
        return self.request("PATCH", url, data=data, **options)

    def delete(self, url: str, **options: Any) -> Response:
        return self.request("DELETE", url, **options)


http = Client()
secrets = Secrets()
