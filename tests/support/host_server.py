"""A scripted model on loopback, in the four wire formats that agent hosts speak.

    with host_server(lambda request: "hello") as server:
        ...  # point the host at server.url; afterwards, look at server.requests

`answer` returns the reply's text, a `Call` of a tool, or a `Reply`. It is called from many threads.
"""

import contextlib
import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    tool: str
    arguments: dict | str  # text for a tool of the Responses API that takes no JSON
    namespace: str | None = None


@dataclass
class Reply:
    """A reply with its usage chosen. `cached` tokens are among those `read`."""

    content: str | Call
    read: int = 100
    written: int = 10
    cached: int = 0


@dataclass
class HostRequest:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """All that the model would read, but for the descriptions of tools."""
        return "\n".join(_strings({key: it for key, it in self.body.items() if key != "tools"}))

    @property
    def tools(self):
        """The name of each tool on offer, or its type where the provider runs it."""
        items = self.body["input"] if isinstance(self.body.get("input"), list) else []
        holders = [self.body, *(it for it in items if it.get("type") == "additional_tools")]
        return [name for it in holders for name in _tool_names(it.get("tools") or [])]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _tool_names(tools):
    for tool in tools:
        if (group := tool.get("functionDeclarations", tool.get("tools"))) is not None:
            yield from _tool_names(group)
        else:
            yield tool.get("function", tool).get("name") or tool.get("type") or next(iter(tool))


def _new_id():
    return uuid.uuid4().hex


def _anthropic(request, reply):
    """Like those below, it returns the whole reply and the same as a stream of events."""
    if isinstance(it := reply.content, Call):
        block = {"type": "tool_use", "id": f"toolu_{_new_id()}", "name": it.tool}
        block, empty = block | {"input": it.arguments}, block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(it.arguments)}
    else:
        block, empty = {"type": "text", "text": it}, {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": it}
    usage = {
        "input_tokens": reply.read - reply.cached,
        "cache_read_input_tokens": reply.cached,
        "output_tokens": reply.written,
    }
    stop = {"stop_reason": "tool_use" if isinstance(it, Call) else "end_turn"}
    message = {"id": f"msg_{_new_id()}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": request.body["model"], "usage": usage}
    return message | stop | {"content": [block]}, [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(request, reply):
    if not isinstance(it := reply.content, Call):
        content = [{"type": "output_text", "text": it, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        item = {"call_id": f"call_{_new_id()}", "name": it.tool}
        item |= {"namespace": it.namespace} if it.namespace else {}
        if isinstance(it.arguments, str):
            item |= {"type": "custom_tool_call", "input": it.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(it.arguments)}
    item |= {"id": f"item_{_new_id()}", "status": "completed"}
    usage = {
        "input_tokens": reply.read,
        "input_tokens_details": {"cached_tokens": reply.cached},
        "output_tokens": reply.written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": reply.read + reply.written,
    }
    started = {"id": f"resp_{_new_id()}", "object": "response", "model": request.body["model"]}
    whole = started | {"status": "completed", "output": [item], "usage": usage}
    return whole, [
        {"type": "response.created", "response": started},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def _chat(request, reply):
    message, finish = {"role": "assistant", "content": reply.content}, "stop"
    if isinstance(it := reply.content, Call):
        function = {"name": it.tool, "arguments": json.dumps(it.arguments)}
        call = {"index": 0, "id": f"call_{_new_id()}", "type": "function", "function": function}
        message, finish = message | {"content": None, "tool_calls": [call]}, "tool_calls"
    usage = {
        "prompt_tokens": reply.read,
        "prompt_tokens_details": {"cached_tokens": reply.cached},
        "completion_tokens": reply.written,
        "total_tokens": reply.read + reply.written,
    }
    common = {"id": _new_id(), "created": 0, "model": request.body["model"]}
    chunk = common | {"object": "chat.completion.chunk"}
    choice = {"index": 0, "finish_reason": finish}
    whole = {"object": "chat.completion", "choices": [choice | {"message": message}]}
    return common | whole | {"usage": usage}, [
        chunk | {"choices": [{"index": 0, "finish_reason": None, "delta": message}]},
        chunk | {"choices": [choice | {"delta": {}}], "usage": usage},
    ]


def _gemini(_, reply):
    it = reply.content
    is_call = isinstance(it, Call)
    part = {"functionCall": {"name": it.tool, "args": it.arguments}} if is_call else {"text": it}
    whole = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": reply.read,
            "cachedContentTokenCount": reply.cached,
            "candidatesTokenCount": reply.written,
            "totalTokenCount": reply.read + reply.written,
        },
    }
    return whole, [whole]


_WIRE_FORMATS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":generateContent": _gemini,
    ":streamGenerateContent": _gemini,
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        received = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith(("/count_tokens", ":countTokens")):
            return self._send(200, "application/json", '{"input_tokens": 100, "totalTokens": 100}')
        encode = next((it for end, it in _WIRE_FORMATS.items() if path.endswith(end)), None)
        if encode is None:
            return self.do_GET()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = HostRequest(path, headers, json.loads(received))
        self.server.requests.append(request)
        try:
            answer = self.server.answer(request)
        except Exception as failure:
            self.server.failures.append(failure)
            answer = "The test's script failed."
        whole, events = encode(request, answer if isinstance(answer, Reply) else Reply(answer))
        if not (request.body.get("stream") or ":stream" in path):
            return self._send(200, "application/json", json.dumps(whole))
        stream = "".join(
            (f"event: {it['type']}\n" if "type" in it else "") + f"data: {json.dumps(it)}\n\n"
            for it in events
        )
        return self._send(200, "text/event-stream", stream + "data: [DONE]\n\n" * (encode is _chat))

    def _send(self, status, kind, text):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.failures = []


@contextlib.contextmanager
def host_server(answer):
    """An exception in `answer` ends the host's turn, and is raised again on the way out."""
    with _Server(answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            if server.failures:
                raise server.failures[0]
