"""The profile for macOS, as far as its text can show. No test runs it."""

from contextlib import ExitStack
from pathlib import Path

from geness.process import sandbox
from geness.process.sandbox_policy import SandboxPolicy
from geness.process.seatbelt import seatbelt_profile
from geness.proof.running import surroundings
from tests.confinement.conftest import write


def test_it_denies_by_default_and_is_not_looked_for_on_path():
    program, _, profile, command = sandbox.confined("seatbelt", SandboxPolicy(), ["true"])
    assert (program, command) == ("/usr/bin/sandbox-exec", "true")
    assert profile.splitlines()[1] == "(deny default)"


def test_no_folder_above_a_protected_path_can_be_renamed(tmp_path):
    write(tmp_path, {"shop/api/.geness/plan.md": ""})
    profile = seatbelt_profile(SandboxPolicy(writable=(tmp_path,), read_only=(tmp_path / "shop/api/.geness",)))
    for folder in ("shop", "shop/api"):
        assert f'(deny file-write-unlink (literal "{tmp_path.resolve() / folder}"))' in profile


def test_a_sealed_command_gets_no_loopback(tmp_path):
    assert '(local ip "*:*")' in seatbelt_profile(SandboxPolicy(scratch=tmp_path))
    assert " ip " not in seatbelt_profile(SandboxPolicy(scratch=tmp_path, sealed=True))


def test_a_check_is_sent_to_stand_ins_and_may_write_to_no_real_cache(unconfined):
    write(unconfined.user, {".cache/uv/index": "real"})
    scratch = unconfined.folder / "scratch"
    scratch.mkdir()
    stand_ins = surroundings.stand_ins(unconfined.root, scratch, ExitStack())
    profile = seatbelt_profile(stand_ins.redirected(SandboxPolicy(scratch=scratch)))
    assert Path(stand_ins.variables["UV_CACHE_DIR"], "index").read_text() == "real"
    assert all(Path(stand_ins.variables[name]).is_relative_to(scratch) for name in ("TMPDIR", "UV_CACHE_DIR"))
    allowed = [rule.split('"')[1] for rule in profile.splitlines() if rule.startswith("(allow file-write* (subpath")]
    assert allowed == [str(scratch), stand_ins.variables["GOCACHE"]]
