"""A scripted model on loopback, which speaks enough of both vendors' APIs to drive the real host binaries.

A script is a list of moves, chosen by a text that the prompt holds. The move is picked by counting the
tool results in the request, so the server keeps no conversation and a retry is harmless.
"""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_numbers = count(1)
_PATIENCE = 60


@dataclass
class Shell:
    command: str


@dataclass
class Tool:
    """One of the host's own tools or, with `plugin`, one of Geness's."""

    name: str
    arguments: dict
    plugin: bool = False


@dataclass
class Reply:
    """The structured answer."""

    data: dict


@dataclass
class Say:
    text: str


@dataclass
class Fail:
    status: int
    kind: str = "api_error"


@dataclass
class Request:
    host: str
    body: dict
    prompt: str
    results: list = field(default_factory=list)


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content or [])


def _from_claude(body):
    messages = [m for m in body["messages"] if m["role"] != "assistant"]
    blocks = [block for m in messages if isinstance(m["content"], list) for block in m["content"]]
    results = [_text(block.get("content")) for block in blocks if block["type"] == "tool_result"]
    return Request("claude", body, "\n".join(_text(m["content"]) for m in messages), results)


def _from_codex(body):
    prompt = "\n".join(_text(item["content"]) for item in body["input"] if item.get("role") in ("user", "developer"))
    results = [_text(item["output"]) for item in body["input"] if item.get("type", "").endswith("call_output")]
    # Codex begins without an MCP server that is still starting. A model would try again, and so does the script.
    early = [result for result in results if result.startswith("unsupported call: mcp__")]
    if 0 < len(early) < _PATIENCE and "carrying out one step" not in prompt:
        time.sleep(0.5)
        results = [result for result in results if result not in early]
    return Request("codex", body, prompt, results)


def _to_claude(move):
    match move:
        case Shell(command):
            move = Tool("Bash", {"command": command})
        case Reply(data):
            move = Tool("StructuredOutput", data)
    if isinstance(move, Tool):
        name = "mcp__plugin_geness_geness__" * move.plugin + move.name
        block = {"type": "tool_use", "id": f"toolu_{next(_numbers)}", "name": name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": move.text}, "end_turn"
    message = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    return {
        "message_start": {"message": message | {"content": [], "usage": {"input_tokens": 100, "output_tokens": 1}}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}},
        "message_stop": {},
    }


def _to_codex(move):
    match move:
        case Shell(command):
            move = Tool("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})
        case Reply(data):
            move = Say(json.dumps(data))
    if isinstance(move, Tool):
        item = {"type": "function_call", "call_id": f"call_{next(_numbers)}", "name": move.name}
        item |= {"arguments": json.dumps(move.arguments)} | ({"namespace": "mcp__geness"} if move.plugin else {})
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": move.text}]}
    response = {"id": f"resp_{next(_numbers)}"}
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    return {
        "response.created": {"response": response},
        "response.output_item.done": {"item": item},
        "response.completed": {"response": response | {"usage": usage}},
    }


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        apis = {"/v1/messages": (_from_claude, _to_claude), "/v1/responses": (_from_codex, _to_codex)}
        if (api := apis.get(self.path.partition("?")[0])) is None:
            return self.do_GET()
        move = self.server.move(api[0](body)) if body.get("tools") else Say("ok")
        if isinstance(move, Fail):
            error = {"type": "error", "error": {"type": move.kind, "code": move.kind, "message": "scripted failure"}}
            return self._send(move.status, "application/json", json.dumps(error))
        events = (
            f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n" for name, data in api[1](move).items()
        )
        return self._send(200, "text/event-stream", "".join(events))


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts, self.requests = {}, []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def on(self, text, *moves):
        """A move may be a function of the request. Of the scripts that fit a prompt, the newest is played."""
        self.scripts.pop(text, None)
        self.scripts[text] = moves

    def move(self, request):
        self.requests.append(request)
        moves = next((moves for text, moves in reversed(self.scripts.items()) if text in request.prompt), ())
        move = moves[len(request.results)] if len(request.results) < len(moves) else Say("That is all.")
        return move(request) if callable(move) else move

    def asked(self, text):
        return [request for request in self.requests if text in request.prompt]
