import asyncio
import os
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import pytest

from geness.agents.runner import AgentRunner
from geness.documents.configs import user_config
from geness.process.secrets import Redactor
from geness.store.evidence import Evidence
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.profile import ROLES, Profile
from geness_protocols.replies import WorkerReply
from tests.support.hosts import with_hosts
from tests.support.model import Model
from tests.support.world import CALC


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture
def hosted(world, model):
    """A project with both real hosts at hand, and no role given to either yet."""
    return with_hosts(world, model, "custom").setup()


class Agents:
    """Calls one role in this process, which is much quicker than running a whole task through `gee`."""

    def __init__(self, world, model):
        self.world = world
        self.model = model
        self.allowed_scope = ["calc.py"]

    def invoke(self, provider, *moves, role="impl", reply=WorkerReply, **changes):
        """Has the model make `moves`. `changes` replace fields of the call."""
        self.model.on("THE-PROMPT", *moves)
        task = SimpleNamespace(
            id="task",
            run=SimpleNamespace(id="run", attempts=()),
            profile=Profile(**dict.fromkeys(ROLES, provider)),
            execution=Execution(allowed_scope=self.allowed_scope),
        )
        root = self.world.root
        with mock.patch.dict(os.environ, self.world.env, clear=True):
            evidence = Evidence(self.world.home / "evidence")
            runner = AgentRunner(task, root, user_config(), Redactor.of(root), evidence, "process_tag")
            call = replace(runner.call(role, "work", "THE-PROMPT", reply), **changes)
            return asyncio.run(runner.invoke(call))

    @property
    def tool_results(self):
        """What the tools returned to the model in the latest call."""
        return self.model.requests[-1].results


@pytest.fixture
def agents(world, model):
    (world.root / ".geness").mkdir()  # Every real project has it, and without it Codex's sandbox fails now and then.
    return Agents(with_hosts(world, model, "custom").commit(CALC), model)
