"""The real agents that speak the Agent Client Protocol, from their makers' npm packages, with the scripted model."""

import json
import shlex
import subprocess
from contextlib import contextmanager

from tests.support.hosts import KEY
from tests.support.world import BIN, until
from tests.verification.outside import node_modules_with_runners

# Each agent's package, its version, and a glob for its program under `node_modules`.
_PACKAGES = {
    "gemini": ("@google/gemini-cli", "0.72.0", ".bin/gemini"),
    "opencode": ("opencode-ai", "1.19.5", "opencode-*/bin/opencode"),
    "copilot": ("@github/copilot", "1.0.102", "@github/copilot-*/copilot"),
    "qwen": ("@qwen-code/qwen-code", "0.15.10", ".bin/qwen"),
}
_OPENCODE_SWITCHES = "MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE PROJECT_CONFIG EXTERNAL_SKILLS".split()
# Runs a command as a user who isn't root, on a network that has only loopback.
_ISOLATED = "bwrap --dev-bind / / --proc /proc --unshare-user --uid 1000 --gid 1000 --unshare-net --unshare-pid".split()


def _write_json(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))


def _quiet_settings(login):
    return {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": login}},
    }


def _configure(world, agent, url):
    """Points the agent at the scripted model, in the way that a user would point it at theirs."""
    match agent:
        case "gemini":
            settings = _quiet_settings("gemini-api-key") | {"model": {"name": "gemini-2.5-flash"}}
            _write_json(world.user / ".gemini/settings.json", settings)
            world.env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}
        case "opencode":
            provider = {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
                "models": {"model": {}},
            }
            settings = {"provider": {"scripted": provider}, "model": "scripted/model", "permission": {"edit": "ask"}}
            _write_json(world.user / ".config/opencode/opencode.json", settings)
            world.env |= {f"OPENCODE_DISABLE_{switch}": "true" for switch in _OPENCODE_SWITCHES}
        case "copilot":
            world.env |= {
                "COPILOT_OFFLINE": "true",
                "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
                "COPILOT_PROVIDER_API_KEY": KEY,
                "COPILOT_MODEL": "scripted",
            }
        case "qwen":
            _write_json(world.user / ".qwen/settings.json", _quiet_settings("openai"))
            world.env |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "scripted"}


@contextmanager
def _isolated(world, model):
    """Lets `gee` reach the scripted model, through a socket file, and nothing else."""
    port = model.server_port
    relay = subprocess.Popen(["socat", "UNIX-LISTEN:model.sock,fork", f"TCP:127.0.0.1:{port}"], cwd=world.folder)
    inner_relay = f"socat TCP-LISTEN:{port},bind=127.0.0.1,fork UNIX-CONNECT:model.sock"
    script = f'(cd {shlex.quote(str(world.folder))} && exec {inner_relay}) >/dev/null 2>&1 & "$@"'
    world.program = (*_ISOLATED, "--die-with-parent", "--", "sh", "-c", script, "sh", BIN / "gee")
    try:
        until((world.folder / "model.sock").exists)
        yield
    finally:
        relay.kill()
        relay.wait()


@contextmanager
def with_acp_worker(world, model, agent):
    package, version, program_glob = _PACKAGES[agent]
    program = min(node_modules_with_runners({package: version}).glob(program_glob))
    (world.folder / "bin" / agent).symlink_to(program)
    _configure(world, agent, model.url)
    world.configure(roles={"impl": {"acp": agent}}, timeouts={"retry_seconds": 0})
    with _isolated(world, model):
        yield world
