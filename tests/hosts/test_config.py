"""`gee config` and setup's receipt, with a stand-in for a host that answers only Geness's probes."""

from tests.support.world import QUICK_CONTRACT


def install(world, host, script="echo 9.9.9"):
    path = world.folder / "bin" / host
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_config_shows_what_each_host_can_do(calc):
    calc.configure(profile="auto", sandbox="off")
    install(calc, "claude")

    shown = dict(calc.clear("config")["details"])

    assert shown["claude is"].startswith("9.9.9") and shown["claude can play"] == "brief, contract, plan, impl, verify"
    assert (shown["codex found"], shown["usable profiles"]) == ("no", "auto, claude-only, custom")
    assert shown["new tasks use"] == "claude-only (codex is not installed)"


def test_the_projects_profile_changes_only_to_one_that_works_and_only_for_new_tasks(calc):
    calc.configure(sandbox="off")
    install(calc, "claude")
    digest = calc.submit(QUICK_CONTRACT)["task"]["contract_digest"]
    assert calc.gee("config", "set", "profile", "codex-only", "--project")["code"] == "SETUP_ATTENTION"
    assert calc.gee("config", "set", "sandbox", "off", "--project").exit == 2
    assert not (calc.root / ".geness/config.yaml").exists()

    changed = calc.clear("config", "set", "profile", "claude-only", "--project")

    assert changed["config"] == {"profile": "claude-only"} and "gee reopen TASK" in changed["warnings"][0]
    assert "claude-only" in (calc.root / ".geness/config.yaml").read_text()
    assert "custom" in (calc.home / "config.yaml").read_text()
    assert calc.clear("status")["task"]["contract_digest"] == digest


def test_a_stale_setup_receipt_is_checked_again_before_a_task_starts(calc):
    calc.configure(roles={"verify": "claude"}, sandbox="off")
    probes = calc.folder / "probes"
    install(calc, "claude", f"echo >>{probes}; echo 9.9.9")
    calc.clear("setup")
    after_setup = probes.read_text()
    calc.clear("cancel", calc.submit(QUICK_CONTRACT)["task"]["id"])
    assert probes.read_text() == after_setup

    install(calc, "claude", "echo 'a broken upgrade'; exit 1")

    held = calc.submit(QUICK_CONTRACT)
    assert held["code"] == "SETUP_ATTENTION" and "claude doesn't start" in held.said
    install(calc, "claude")
    assert calc.submit(QUICK_CONTRACT)["pending"]["kind"] == "contract"
