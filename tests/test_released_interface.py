"""Everything that a release offered to scripts, hosts and role commands is still offered. Additions are allowed."""

import json
from pathlib import Path

import pytest

from tests.samples import envelopes, interface

RELEASES = sorted(Path(__file__).parent.glob("samples/release-*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.fixture(scope="module")
def current_facts():
    return interface.facts()


def released_facts(release):
    return set((release / "interface.txt").read_text().splitlines())


def test_each_release_is_recorded():
    assert {"release-8af996b", "release-0498bd3"} <= {release.name for release in RELEASES}


@each_release
def test_every_command_flag_key_code_and_tool_is_still_there(release, current_facts):
    lost = released_facts(release) - current_facts

    assert sorted(fact for fact in lost if not fact.endswith(interface.REQUIRED)) == []


@each_release
def test_no_released_command_or_tool_requires_anything_new(release, current_facts):
    released = released_facts(release)
    requirements = [fact for fact in current_facts - released if fact.endswith(interface.REQUIRED)]

    assert sorted(fact for fact in requirements if fact.partition(":")[0] in released) == []


def test_a_role_command_still_receives_every_key(world):
    current = envelopes.keys_by_job(world)

    for release in RELEASES:
        for job, keys in json.loads((release / "envelopes.json").read_text()).items():
            assert set(keys) - set(current[job]) == set(), f"{job} has lost keys since {release.name}"
