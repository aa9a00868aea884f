"""A scripted OpenAI-compatible server on loopback.

    with model_server(lambda request: "hello") as server:
        ...  # --base-url server.url; afterwards, look at server.requests

`answer` returns the reply's text, or one of the faults below. It is called from many threads.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pytest_skillforge.models.protocol import Message, Request


@dataclass
class Received:
    stage: str
    job: str
    body: dict
    headers: dict
    path: str = ""

    @property
    def messages(self):
        return self.body["messages"] if "messages" in self.body else self.body["input"]

    @property
    def text(self):
        return "\n".join(str(message.get("content") or "") for message in self.messages)

    @property
    def turn(self):
        """How many replies the conversation already holds."""
        return sum(message["role"] == "assistant" for message in self.messages)


@dataclass
class Completion:
    """A reply with more than its text chosen. Usage defaults to a token for four characters."""

    text: str | None
    finish_reason: str = "stop"
    usage: dict | None = None
    tool_calls: list | None = None


@dataclass
class Raw:
    """Any status and body; a body that is not bytes is sent as JSON."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


DROP = object()  # close the connection without a word
DROP_MIDWAY = object()  # close it in the middle of the body
HANG = object()  # say nothing until the server stops
TRICKLE = object()  # send keep-alive blanks until the server stops


def response(*texts, **fields):
    """An answer of the Responses API: hidden reasoning, then a message for each text."""
    thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hmm."}]}
    messages = [
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        for text in texts
    ]
    body = {"object": "response", "status": "completed", "error": None}
    return Raw(200, body | {"output": [thought, *messages]} | fields)


def cut_off(text):
    return Completion(text, "length")


def error(status, message="scripted fault", *, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def rate_limited(seconds=0):
    return error(429, "Rate limit reached", headers={"Retry-After": str(seconds)})


def context_overflow():
    return error(400, "Your input is too large.", code="context_length_exceeded")


def quota_exhausted():
    return error(429, "You exceeded your current quota.", code="insufficient_quota")


def shell(command, thought=""):
    """A turn of the built-in repair agent."""
    return f"{thought}\n```bash\n{command}\n```".lstrip()


SUBMIT = shell("echo SUBMIT")


def in_turn(*replies):
    """An `answer` that gives these in order, and then repeats the last."""
    waiting, lock = list(replies), threading.Lock()

    def answer(request):
        with lock:
            return waiting.pop(0) if len(waiting) > 1 else waiting[0]

    return answer


def conversation(*replies):
    """An `answer` for any number of conversations: reply n at turn n, and then SUBMIT."""
    return lambda request: replies[request.turn] if request.turn < len(replies) else SUBMIT


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        stage, job = (headers.get(f"x-skillforge-{name}", "") for name in ("stage", "job"))
        request = Received(stage, job, body, headers, self.path)
        self.server.requests.append(request)
        try:
            answer = self.server.answer(request)
        except Exception as failure:
            self.server.failures.append(failure)
            answer = error(401, f"the test's script raised {failure!r}")
        with contextlib.suppress(ConnectionError):
            self._send(request, answer)

    def _send(self, request, answer):
        if answer is HANG:
            self.server.stopping.wait()
        elif answer is TRICKLE or answer is DROP_MIDWAY:
            self._start(200, {"Content-Length": "100000"})
            self.wfile.write(b" ")
            while answer is TRICKLE and not self.server.stopping.wait(0.02):
                self.wfile.write(b" ")
        elif answer is not DROP:
            raw = answer if isinstance(answer, Raw) else Raw(200, _completion(request, answer))
            data = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
            self._start(raw.status, {"Content-Length": str(len(data)), **raw.headers})
            self.wfile.write(data)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def _completion(request, answer):
    answer = Completion(answer) if isinstance(answer, str) else answer
    read, written = len(request.text) // 4, len(answer.text or "") // 4
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    message = {"role": "assistant", "content": answer.text}
    if answer.tool_calls:
        message["tool_calls"] = answer.tool_calls
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "finish_reason": answer.finish_reason, "message": message}],
        "usage": usage if answer.usage is None else answer.usage,
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.failures = []
        self.stopping = threading.Event()


@contextlib.contextmanager
def model_server(answer):
    """An exception in `answer` stops the client's run, and is raised again on the way out."""
    with _Server(answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
            if server.failures:
                raise server.failures[0]


def question(text="Hello", *, stage="rewrite", job="job", **fields):
    return Request(stage, job, (Message("user", text),), **fields)
