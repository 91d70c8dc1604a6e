"""OpenAI's library, held to one address and one key."""

from typing import Any

import httpx2
import openai

from kenner.language.llm.endpoint import Endpoint

_RETRIES = 3  # after a rate limit or a server's fault, with the pauses that it asks for
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


def connect(endpoint: Endpoint, timeout: float) -> openai.OpenAI:
    return openai.OpenAI(
        base_url=endpoint.base,
        default_query=endpoint.query,
        api_key="none",
        timeout=timeout,
        max_retries=_RETRIES,
        http_client=_Connection(endpoint),
    )


class _Connection(httpx2.Client):
    def __init__(self, endpoint: Endpoint) -> None:
        # No redirect is followed, and no proxy sees a request to this machine.
        super().__init__(follow_redirects=False, trust_env=not endpoint.is_this_machine)
        self._endpoint = endpoint

    def send(self, request: httpx2.Request, **how: Any) -> httpx2.Response:
        # The library adds what the environment holds for OpenAI, whatever the server.
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if key := self._endpoint.key():
            request.headers["authorization"] = f"Bearer {key}"
        try:
            return super().send(request, **how)
        except httpx2.ReadTimeout:  # a slow model would be as slow again, so this is not retried
            raise openai.APITimeoutError(request) from None
