"""A scripted model on loopback, which speaks enough of each vendor's API to drive the real host binaries.

A script is a list of moves, chosen by a text that the prompt holds. The move is picked by counting the
tool results in the request, so the server keeps no conversation and a retry is harmless. Like a real
model, it passes a tool only the arguments that the tool requires.
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_numbers = count(1)
_MAX_EARLY_CALLS = 60
_ARGUMENT_NAMES = {
    "command": ("command",),
    "path": ("file_path", "filePath", "path"),
    "content": ("content", "file_text"),
}
_STILL_RUNNING = "Process running with session ID "


@dataclass
class Shell:
    command: str


@dataclass
class Write:
    """Creates a file with the host's own file tool."""

    path: str
    line: str


@dataclass
class Patch:
    """A call of Codex's `apply_patch`."""

    text: str


@dataclass
class Tool:
    """One of the host's own tools or, with `plugin`, one of Geness's."""

    name: str
    arguments: dict
    plugin: bool = False
    namespace: str | None = None  # Codex keeps some of its own tools in one.


@dataclass
class Reply:
    """The structured answer."""

    data: dict


@dataclass
class Say:
    text: str


@dataclass
class Refuse:
    """The vendor's safety system declines the request."""


@dataclass
class Overflow:
    """The prompt doesn't fit in the model's context window."""


@dataclass
class UnknownModel:
    """The API has no model of the requested name."""


@dataclass
class Fail:
    status: int
    kind: str = "api_error"
    message: str = "scripted failure"


@dataclass
class Flaky:
    """Answers the first `times` requests with `failure`, and later ones with `then`."""

    failure: Fail
    times: int
    then: object

    def __call__(self, request):
        self.times -= 1
        if self.times >= 0:
            return self.failure
        return self.then


@dataclass
class Request:
    """`running_session` is the id of a Codex command that returned to the model before it ended."""

    host: str
    body: dict
    prompt: str
    results: list = field(default_factory=list)
    running_session: int | None = None


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content or [])


class _MessagesApi:
    """Anthropic's API, which Claude Code calls."""

    def parse(self, body):
        messages = [message for message in body["messages"] if message["role"] != "assistant"]
        results = []
        for message in messages:
            if isinstance(message["content"], list):
                results += [_text(part.get("content")) for part in message["content"] if part["type"] == "tool_result"]
        prompt = "\n".join(_text(message["content"]) for message in messages)
        return Request("claude", body, prompt, results)

    def translate(self, move, body):
        match move:
            case Shell(command):
                return Tool("Bash", {"command": command})
            case Write(path, line):
                return Tool("Write", {"file_path": str(path), "content": f"{line}\n"})
            case Reply(data):
                return Tool("StructuredOutput", data)
            case Overflow():
                return Fail(400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum")
            case UnknownModel():
                return Fail(404, "not_found_error", "model: no-such-model")
        return move

    def stream(self, move):
        return _named_events(self._events(move))

    def _events(self, move):
        block = {"type": "text", "text": ""}
        match move:
            case Tool(name, arguments, plugin):
                if plugin:
                    name = f"mcp__plugin_geness_geness__{name}"
                block = {"type": "tool_use", "id": f"toolu_{next(_numbers)}", "name": name, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
                stop_reason = "tool_use"
            case Refuse():
                delta = {"type": "text_delta", "text": "I"}
                stop_reason = "refusal"
            case Say(text):
                delta = {"type": "text_delta", "text": text}
                stop_reason = "end_turn"
        message = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
        message |= {"content": [], "usage": {"input_tokens": 100, "output_tokens": 1}}
        return {
            "message_start": {"message": message},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 20}},
            "message_stop": {},
        }


class _ResponsesApi:
    """OpenAI's API, which Codex calls."""

    def parse(self, body):
        messages = [item for item in body["input"] if item.get("role") in ("user", "developer")]
        prompt = "\n".join(_text(message["content"]) for message in messages)
        outputs = [_text(item["output"]) for item in body["input"] if item.get("type", "").endswith("call_output")]
        request = Request("codex", body, prompt)

        # The output of a slow command arrives in parts, which together are one result.
        for output in outputs:
            if request.running_session is None:
                request.results.append(output)
            else:
                request.results[-1] += output
            header = output.partition("Output:")[0]
            request.running_session = None
            if _STILL_RUNNING in header:
                request.running_session = int(header.partition(_STILL_RUNNING)[2].split()[0])

        # Codex begins without an MCP server that is still starting. A model would try again, and so does the script.
        early = [result for result in request.results if result.startswith("unsupported call: mcp__")]
        if 0 < len(early) < _MAX_EARLY_CALLS and "carrying out one step" not in prompt:
            time.sleep(0.5)
            request.results = [result for result in request.results if result not in early]
        return request

    def translate(self, move, body):
        match move:
            case Shell(command):
                return Tool("exec_command", {"cmd": command})
            case Write(path, line):
                return Patch(f"*** Add File: {path}\n+{line}")
            case Reply(data):
                return Say(json.dumps(data))
        return move

    def stream(self, move):
        return _named_events(self._events(move))

    def _events(self, move):
        response = {"id": f"resp_{next(_numbers)}"}
        events = {"response.created": {"response": response}}
        if error := self._stream_error(move):
            return events | {"response.failed": {"response": response | {"status": "failed", "error": error}}}
        usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
        return events | {
            "response.output_item.done": {"item": self._item(move)},
            "response.completed": {"response": response | {"usage": usage}},
        }

    def _stream_error(self, move):
        match move:
            case Overflow():
                return {"code": "context_length_exceeded", "message": "Your input exceeds the context window."}
            case Refuse():
                return {"code": "invalid_prompt", "message": "Your prompt was flagged as violating our usage policy."}
            case UnknownModel():
                return {"code": "model_not_found", "message": "The requested model 'no-such-model' does not exist."}
        return None

    def _item(self, move):
        call_id = f"call_{next(_numbers)}"
        match move:
            case Patch(text):
                patch = f"*** Begin Patch\n{text}\n*** End Patch\n"
                return {"type": "custom_tool_call", "call_id": call_id, "name": "apply_patch", "input": patch}
            case Tool(name, arguments, plugin):
                item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(arguments)}
                if plugin:
                    item["namespace"] = "mcp__geness"
                elif move.namespace:
                    item["namespace"] = move.namespace
                return item
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": move.text}]}


def _named_events(events):
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n" for name, data in events.items())


def _tool_call(tools, names, **values):
    """Calls whichever of `names` the agent offers. Each value goes in the first of its names that the tool has."""
    name = next(name for name in names if name in tools)
    arguments = dict.fromkeys(tools[name].get("required", ()), "scripted")
    for candidates, value in values.items():
        argument = next(each for each in _ARGUMENT_NAMES[candidates] if each in tools[name]["properties"])
        arguments[argument] = value
    return Tool(name, arguments)


def _in_an_agents_tools(move, tools):
    """Translates a move for one of the agents that Geness runs over ACP, whose tools differ only in their names."""
    match move:
        case Shell(command):
            return _tool_call(tools, ("run_shell_command", "bash"), command=command)
        case Write(path, line):
            return _tool_call(tools, ("write_file", "write", "create"), path=str(path), content=f"{line}\n")
        case Reply(data):
            return Say(f"I changed `{{a}}` as asked.\n```json\n{json.dumps(data)}\n```")
    return move


class _GeminiApi:
    """Google's API, which Gemini CLI calls."""

    def parse(self, body):
        parts = [part for content in body["contents"] if content["role"] == "user" for part in content["parts"]]
        results = [json.dumps(part["functionResponse"]["response"]) for part in parts if "functionResponse" in part]
        return Request("gemini", body, _text(parts), results)

    def translate(self, move, body):
        declarations = [each for tool in body["tools"] for each in tool.get("functionDeclarations", ())]
        return _in_an_agents_tools(move, {each["name"]: each.get("parametersJsonSchema") for each in declarations})

    def stream(self, move):
        match move:
            case Tool(name, arguments):
                part = {"functionCall": {"name": name, "args": arguments}}
            case Say(text):
                part = {"text": text}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
        return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


class _ChatCompletionsApi:
    """OpenAI's older API, which opencode, Copilot CLI and Qwen Code call."""

    def parse(self, body):
        prompt = "\n".join(_text(message["content"]) for message in body["messages"] if message["role"] == "user")
        results = [_text(message["content"]) for message in body["messages"] if message["role"] == "tool"]
        return Request("chat", body, prompt, results)

    def translate(self, move, body):
        functions = [tool["function"] for tool in body["tools"] if "function" in tool]
        return _in_an_agents_tools(move, {function["name"]: function.get("parameters") for function in functions})

    def stream(self, move):
        match move:
            case Tool(name, arguments):
                function = {"name": name, "arguments": json.dumps(arguments)}
                call = {"index": 0, "id": f"call_{next(_numbers)}", "type": "function", "function": function}
                delta = {"role": "assistant", "tool_calls": [call]}
                finish_reason = "tool_calls"
            case Say(text):
                delta = {"role": "assistant", "content": text}
                finish_reason = "stop"
        head = {"id": f"chat_{next(_numbers)}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        chunks = [
            head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
            head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}], "usage": usage},
        ]
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


_APIS = {
    "/v1/messages": _MessagesApi(),
    "/v1/responses": _ResponsesApi(),
    "/v1/chat/completions": _ChatCompletionsApi(),
    "streamGenerateContent": _GeminiApi(),
}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        with suppress(ConnectionError):  # A test may end the host while it has a request open.
            self.end_headers()
            self.wfile.write(text.encode())

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = _APIS.get(self.path.partition("?")[0].rpartition(":")[2])  # Gemini's paths end in `MODEL:METHOD`.
        if api is None:
            return self.do_GET()

        move = Say("ok")  # A host's side requests, such as for a title, offer no tools.
        if body.get("tools"):
            move = api.translate(self.server.move(api.parse(body)), body)
        if isinstance(move, Fail):
            error = {"type": move.kind, "code": move.kind, "message": move.message}
            return self._send(move.status, "application/json", json.dumps({"type": "error", "error": error}))

        return self._send(200, "text/event-stream", api.stream(move))


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def on(self, text, *moves):
        """Sets the script for prompts that hold `text`. A move may be a function of the request.

        Of the scripts that fit a prompt, the newest is played.
        """
        self.scripts.pop(text, None)
        self.scripts[text] = moves

    def move(self, request):
        if request.running_session is not None:
            return Tool("write_stdin", {"session_id": request.running_session})
        self.requests.append(request)
        moves = self._script_for(request.prompt)
        if len(request.results) >= len(moves):
            return Say("That is all.")
        move = moves[len(request.results)]
        if callable(move):
            return move(request)
        return move

    def _script_for(self, prompt):
        for text, moves in reversed(self.scripts.items()):
            if text in prompt:
                return moves
        return ()

    def asked(self, text):
        return [request for request in self.requests if text in request.prompt]
