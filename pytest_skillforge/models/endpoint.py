"""Any OpenAI-compatible endpoint, through the `openai` client."""

import os
import threading
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.models.address import Address, Api
from pytest_skillforge.models.backend import TemporaryFault, TimedOut, Unreachable, one_line
from pytest_skillforge.models.completions import read_completion, reply_from
from pytest_skillforge.models.http_errors import HttpError
from pytest_skillforge.models.protocol import Reply, Request
from pytest_skillforge.models.responses import for_responses, read_response
from pytest_skillforge.models.secrets import key_variable
from pytest_skillforge.models.server_parameters import ServerParameters
from pytest_skillforge.settings.model import ModelSettings

if TYPE_CHECKING:
    import openai

_SECONDS_TO_CONNECT = 10.0
_LARGEST_ANSWER = 16 * 2**20
_SHORTEST_REPLY = 256


class Endpoint:
    def __init__(self, model: str, settings: ModelSettings) -> None:
        self._model = model
        self._settings = settings
        self._address = Address.of(settings.base_url)
        self._key_variable = key_variable(azure=self._address.is_azure)
        self._accepted = ServerParameters.first_guess(self._address, settings)
        self._client: openai.OpenAI | None = None
        self._lock = threading.Lock()

    def send(self, request: Request, reply_tokens: int) -> Reply:
        while True:
            accepted = self._accepted
            parameters = accepted.for_request(request, reply_tokens)
            try:
                if accepted.api == "responses":
                    content = self._post(request, accepted.api, for_responses(parameters))
                    return read_response(request, content)
                return read_completion(request, self._post(request, accepted.api, parameters))
            except HttpError as error:
                if error.is_cut_off:
                    return reply_from(request, "", cut_off=True, usage=None)
                if _SHORTEST_REPLY <= error.room_for_reply() < reply_tokens:
                    reply_tokens = error.room_for_reply()
                elif not self._adapt(accepted, parameters, error):
                    where = str(self._address)
                    raise error.as_exception(where, self._model, self._key_variable) from None

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _adapt(self, used: ServerParameters, sent: dict[str, Any], error: HttpError) -> bool:
        switches = used.api != "responses" and error.asks_for_responses
        if not switches and (error.status not in (400, 422, 500, 501) or error.is_overflow):
            return False
        with self._lock:
            if self._accepted is used:  # else another request has learned something meanwhile
                if switches:
                    self._accepted = replace(used, api="responses")
                else:
                    self._accepted = used.after_error(sent, error.text) or used
            return self._accepted is not used

    def _post(self, request: Request, api: Api, parameters: dict[str, Any]) -> bytes:
        url, model = self._address.route(api, self._model)
        client = self._connect().with_options(base_url=url)
        resource: Any = client.responses if api == "responses" else client.chat.completions
        import openai

        headers = {
            "X-SkillForge-Stage": request.stage,
            "X-SkillForge-Job": quote(request.job, safe="/:[]@=+,", errors="replace"),
        }
        deadline = time.monotonic() + self._settings.request_timeout
        try:
            with resource.with_streaming_response.create(
                model=model, extra_headers=headers, **parameters
            ) as response:
                return self._read(response, deadline)
        except openai.APIStatusError as error:
            raise HttpError(error.status_code, error.body, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise self._connection_fault(error.__cause__ or error) from None

    def _read(self, response: "openai.APIResponse[Any]", deadline: float) -> bytes:
        """Read the body by a deadline. Keep-alive bytes would defeat the client's own timeout."""
        content = bytearray()
        try:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > _LARGEST_ANSWER:
                    break
                if time.monotonic() > deadline and not content.rstrip().endswith(b"}"):
                    raise TimeoutError
        except Exception as error:  # of an HTTP library that differs between client versions
            raise self._connection_fault(error) from None
        return bytes(content)

    def _connection_fault(self, error: BaseException) -> TemporaryFault:
        kind, detail = type(error).__name__, one_line(str(error)) or type(error).__name__
        if kind.startswith(("Connect", "Proxy")):
            return Unreachable(
                f"Cannot reach {self._address}: {detail}",
                "Check --base-url and that the server is up, then run the same command again.",
            )
        if "Timeout" in kind:
            seconds = self._settings.request_timeout
            return TimedOut(f"{self._address} gave no reply within {seconds:g} s")
        return TemporaryFault(f"{self._address} dropped the connection: {detail}")

    def _connect(self) -> "openai.OpenAI":
        """Create the client on first use: a run that only replays needs no key and no import."""
        with self._lock:
            if self._client is None:
                key = self._key()
                import openai

                seconds = self._settings.request_timeout
                # Azure takes a key in a header of its own, and an Entra token as a bearer token.
                is_azure_key = self._address.is_azure and not key.startswith("eyJ")
                self._client = openai.OpenAI(
                    api_key=key,
                    default_headers={"api-key": key} if is_azure_key else None,
                    default_query=self._address.query,
                    # A redirect would take that header to any host.
                    http_client=openai.DefaultHttpxClient(follow_redirects=not is_azure_key),
                    max_retries=0,
                    timeout=openai.Timeout(seconds, connect=min(seconds, _SECONDS_TO_CONNECT)),
                )
            return self._client

    def _key(self) -> str:
        variable = self._key_variable
        if variable is None and self._settings.base_url is None:
            raise SkillForgeError(
                f"There is no key for {self._address}.",
                "Set OPENAI_API_KEY, or name another endpoint with --base-url.",
            )
        key = os.environ[variable].strip() if variable else "none"
        if not (key.isascii() and key.isprintable()):
            raise SkillForgeError(
                f"{variable} holds characters that no key has.", "Copy the key again."
            )
        return key
