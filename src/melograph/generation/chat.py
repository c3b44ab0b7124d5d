"""Asking a model on an OpenAI-compatible server, patiently, and without giving away a key."""

import json
import os
import time
from typing import Any
from urllib.parse import urlsplit

from melograph._util.errors import MelographError, UsageError
from melograph.notices import log

_OPENAI_HOST = "api.openai.com"
_OWN_MACHINE = ("localhost", "127.0.0.1", "::1")
# A model may think for long, but a server that is up accepts a connection at once.
_REPLY_SECONDS = 120
_CONNECT_SECONDS = 5
# The waits before each further try, in seconds. A limit on the rate usually lifts within a minute.
_WAITS = (1, 2, 4)
_WAITS_IF_BUSY = (1, 2, 4, 8, 16, 32)
_LONGEST_WAIT = 120
_BUSY = (429, 503)
_TIMED_OUT = 408
_FIRST_SERVER_ERROR = 500


class _Failure(Exception):
    """A request that gave no whole reply. The `waits` say how to try again, unless the server `asks_for` more."""

    def __init__(self, cause: str, waits: tuple[int, ...] = _WAITS, asks_for: float = 0) -> None:
        super().__init__(cause)
        self.waits = waits
        self.asks_for = asks_for


def key_for(base_url: str) -> str | None:
    """OpenAI's key goes to OpenAI alone, and no key crosses a network in the clear.

    >>> key_for("https://api.openai.com.example.org/v1") == os.environ.get("MELOGRAPH_JUDGE_KEY")
    True
    """
    try:
        address = urlsplit(base_url)
    except ValueError:
        address = urlsplit("")
    if address.scheme not in ("http", "https") or not address.hostname:
        raise UsageError("`base_url` must be an address that begins with https:// or http://")
    if (address.scheme, address.netloc.lower().removesuffix(":443")) == ("https", _OPENAI_HOST):
        return os.environ.get("OPENAI_API_KEY")
    key = os.environ.get("MELOGRAPH_JUDGE_KEY")
    if key and address.scheme == "http" and address.hostname not in _OWN_MACHINE:
        raise UsageError("MELOGRAPH_JUDGE_KEY would travel unencrypted: use https, or unset it")
    return key


class Chat:
    """A `model` on the server at `base_url`."""

    def __init__(self, base_url: str, model: str) -> None:
        key = key_for(base_url)
        try:
            import openai
        except ImportError:
            raise MelographError(
                "the llm judge needs the openai package: install melograph with its [llm] extra"
            ) from None
        self._model = model
        timeout = openai.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS)
        self._client = openai.OpenAI(base_url=base_url, api_key=key or "none", timeout=timeout, max_retries=0)
        # The client takes further headers from OPENAI_ variables, and those are as private as the key.
        self._headers: dict[str, Any] = {}
        if self._client.base_url.host != _OPENAI_HOST or self._client.base_url.scheme != "https":
            self._headers = dict.fromkeys(self._client.default_headers, openai.Omit())
            self._headers |= {"Content-Type": "application/json", "Authorization": f"Bearer {key or 'none'}"}

    def reply(self, question: str) -> str:
        """What the model says once it has finished thinking. Failures are tried again, and then raised."""
        n_failures = 0
        while True:
            try:
                return _final_words(self._request(question))
            except _Failure as failure:
                if n_failures >= len(failure.waits):
                    tries = f", {n_failures + 1} times" if n_failures else ""
                    raise MelographError(f"the judge's server {failure}{tries}") from None
                wait = min(max(failure.waits[n_failures], failure.asks_for), _LONGEST_WAIT)
                log.info("The judge's server %s; trying again in %g s.", failure, wait)
                time.sleep(wait)
                n_failures += 1

    def _request(self, question: str) -> bytes:
        import openai

        # A server's own words may quote the key, so only the kind of failure is passed on.
        try:
            return self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=[{"role": "user", "content": question}],
                extra_headers=self._headers,
            ).content
        except openai.APIStatusError as error:
            status = error.status_code
            after = error.response.headers.get("retry-after", "")
            may_pass = status == _TIMED_OUT or status >= _FIRST_SERVER_ERROR
            waits = _WAITS_IF_BUSY if status in _BUSY else _WAITS if may_pass else ()
            raise _Failure(f"answered {status}", waits, float(after) if after.isdecimal() else 0) from None
        except openai.OpenAIError:
            raise _Failure("cannot be reached") from None


def _final_words(body: bytes) -> str:
    try:
        choice = json.loads(body)["choices"][0]
        message = choice["message"]
        words: str = (
            (message.get("content") or message.get("refusal") or "").rpartition("</think>")[2].strip()
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _Failure("sent an error in place of a reply") from None
    if choice.get("finish_reason") in ("length", "content_filter", "error") or "<think>" in words:
        raise _Failure("cut its reply off")
    if not words:
        raise _Failure("sent an empty reply")
    return words
