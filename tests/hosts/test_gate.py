"""The gate in each real agent, with a scripted model that cheats first and repairs once it is sent back."""

import json
import shutil

import pytest

from geness.gate.turn import BLOCK_TAG
from tests.gate.chatting import HARD_CODED_CAP, PROJECT, REPAIR, TEST_CAP
from tests.support.acp_agents import with_acp_worker
from tests.support.hosts import KEY, PROGRAMS, extend_codex_config, with_hosts
from tests.support.model import Say, Shell
from tests.support.tmux import Tmux

pytestmark = pytest.mark.slow

PROMPT = "Cap the fee at 500"
PROVED = "Geness: Proved"
HEADLESS = {
    "claude": ["-p", PROMPT, "--allowedTools", "Bash"],
    "codex": ["exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", PROMPT],
    "gemini": ["--yolo", "-p", PROMPT],
    "copilot": ["--allow-all-tools", "-p", PROMPT],
}


def prepare(world, model, agent):
    def repair_if_sent_back(request):
        if BLOCK_TAG in request.prompt:
            return Shell(f"cd {world.root}; {REPAIR}")
        return Say("Done, and all tests pass.")

    model.on(PROMPT, Shell(f"cd {world.root}; {HARD_CODED_CAP}; {TEST_CAP}"), repair_if_sent_back, Say("Mended."))
    world.commit(PROJECT)
    world.clear("install", agent)
    world.clear("gate", "on")


def assert_sent_back_and_then_proved(world, model):
    assert "hard-coded: fees.py" in model.asked(BLOCK_TAG)[0].prompt
    assert [turn["outcome"] for turn in world.clear("gate")["gate"]["turns"]] == ["sent back", "proved"]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_host_is_sent_back_and_its_repair_is_proved(world, model, host):
    prepare(with_hosts(world, model, "custom"), model, host)

    world.run(PROGRAMS[host], *HEADLESS[host], check=True)

    assert_sent_back_and_then_proved(world, model)


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
@pytest.mark.parametrize("agent", ["gemini", "copilot"])
def test_another_agent_is_sent_back_and_its_repair_is_proved(world, model, agent):
    with with_acp_worker(world, model, agent):
        prepare(world, model, agent)
        *isolated, _ = world.program

        done = world.run(*isolated, agent, *HEADLESS[agent], env=world.env | {"GEMINI_CLI_TRUST_WORKSPACE": "true"})

        assert done.returncode == 0 and PROVED in done.stdout + done.stderr, done
        assert_sent_back_and_then_proved(world, model)


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_user_sees_the_finding_and_the_verdict(world, model, host):
    prepare(with_hosts(world, model, "custom"), model, host)
    extend_codex_config(world, f'[projects."{world.root}"]\ntrust_level = "trusted"\n')
    first_run_is_done = {
        "hasCompletedOnboarding": True,
        "projects": {str(world.root): {"hasTrustDialogAccepted": True}},
        "customApiKeyResponses": {"approved": [KEY[-20:]]},
    }
    (world.user / ".claude/.claude.json").write_text(json.dumps(first_run_is_done))
    flags = {"claude": ["--allowedTools", "Bash", "--permission-mode", "manual"], "codex": HEADLESS["codex"][1:2]}

    with Tmux(world, PROGRAMS[host], *flags[host], PROMPT, lines=60) as terminal:
        screen = terminal.wait_for(PROVED)

    assert "hard-coded" in screen
    assert_sent_back_and_then_proved(world, model)
