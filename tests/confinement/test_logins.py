"""Checks can't read the user's logins, and `prepare` reads only those that package managers need."""

import asyncio
from dataclasses import replace

from geness.process.logins import logins
from tests.confinement.conftest import write

FOR_PACKAGES = {".ssh/id_ed25519": "hunter2", ".netrc": "hunter2", ".npmrc": "//example.test/:_authToken=hunter2"}
OTHERS = dict.fromkeys([".aws/credentials", ".claude.json", ".pgpass", ".cache/huggingface/token"], "hunter2")
SEARCH = "grep -Rls hunter2 ~/ | sed 's|.*/user/||' | sort -u"


def test_a_check_reads_no_login_but_those_that_the_user_names(sandboxed, monkeypatch):
    write(sandboxed.user, FOR_PACKAGES | OTHERS | {"moved/config.json": "hunter2", ".aws/config": "hunter2"})
    monkeypatch.setenv("DOCKER_CONFIG", str(sandboxed.user / "moved"))
    assert sandboxed.passes(SEARCH) == ""
    sandboxed.checker = replace(sandboxed.checker, readable_logins=("~/.pgpass", "~/.aws/config"))
    assert sandboxed.passes(SEARCH).split() == [".aws/config", ".pgpass"]


def test_prepare_reads_the_logins_for_packages(sandboxed):
    write(sandboxed.user, FOR_PACKAGES | OTHERS)
    sandboxed.allow(prepare=f"{SEARCH} >found")
    assert asyncio.run(sandboxed.checker.prepare()) is None
    assert (sandboxed.root / "found").read_text().split() == sorted(FOR_PACKAGES)


def test_settings_with_no_login_and_the_projects_own_files_are_not_hidden(unconfined, monkeypatch):
    write(unconfined.user, {".npmrc": "fund=false\n//example.test/:_authToken=${NPM_TOKEN}\n"})
    write(unconfined.root, {"tests/kubeconfig": ""})
    monkeypatch.setenv("KUBECONFIG", str(unconfined.root / "tests/kubeconfig"))
    assert not [path for path in logins(unconfined.root) if path.is_relative_to(unconfined.folder)]


def test_with_no_sandbox_a_login_that_a_check_prints_is_redacted(unconfined):
    files = {
        ".netrc": "machine example.test\n  login me\n  password open-sesame\n",
        ".claude.json": '{"primaryApiKey": "open-barley"}',
        ".pgpass": "localhost:5432:shop:me:open-wheat\n",
        ".aws/credentials": "[default]\naws_secret_access_key = open-millet\n",
    }
    write(unconfined.user, files)
    output = unconfined.passes(f"cd; cat {' '.join(files)}")
    assert "example.test" in output
    assert "open-" not in output
