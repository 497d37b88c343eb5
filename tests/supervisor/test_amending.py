"""`gee amend`, a worker's objection and `gee retire`, with roles that scripts play."""

import pytest

from tests.supervisor.drafts import (
    GREEN,
    QUICK_ADDS,
    SENTENCE,
    TRIPLES,
    criterion,
    details,
    draft,
    drafts,
    rows,
)
from tests.support.world import CALC, FIX, QUICK_CONTRACT, TEST_CLASS


def test_an_amendment_continues_the_run_after_one_approval_of_the_difference(quick):
    quick.player("impl", f"{FIX}\nreply(status='blocked', summary='I wonder about triple')")
    assert quick.approve(quick.clear("do", SENTENCE)).state == "BLOCKED"
    drafts(quick, draft(QUICK_ADDS, QUICK_ADDS | {"outcome": "triple triples", "command": "grep -q triple calc.py"}))
    quick.player("impl", "append('calc.py', '\\n\\ndef triple(a):\\n    return 3 * a\\n')")

    waiting = quick.clear("amend", "Add triple too")

    shown = details(quick.gee("status", "-v"))
    assert "Decided: + Amended: Add triple too" in shown and "AC-002: + triple triples" in shown
    assert "a + b" not in shown.partition("Decided:")[2]
    assert quick.approve(waiting).state == "COMPLETED"
    assert "Add triple too" in quick.envelopes("impl")[-1]["prompt"]


def test_an_amendment_keeps_what_a_draft_cannot_say(green):
    written = QUICK_CONTRACT.replace("calc.py}", "calc.py, timeout_seconds: 7}") + "  protected_paths: [docs]\n"
    (green.folder / "contract.md").write_text(written)
    green.clear("do", "--from", green.folder / "contract.md")
    drafts(green, draft(QUICK_ADDS, TRIPLES))

    spec = green.document(green.clear("amend", "Add triple too"), "spec.md").read_text()

    assert "timeout_seconds: 7" in spec and "docs" in spec and "triple(14)" in spec


OBJECTION = "reply(status='contract_wrong', summary='20 and 22 are reserved')"
MENDED = QUICK_ADDS | {"command": "grep -q 'return a + b' calc.py"}


@pytest.mark.parametrize("command", [["contract"], ["amend", "Use other numbers"]])
def test_a_workers_objection_reaches_the_next_draft(quick, command):
    quick.player("impl", OBJECTION)
    assert quick.approve(quick.clear("do", SENTENCE))["next"] == "gee contract"
    drafts(quick, draft(MENDED))
    quick.worker()

    waiting = quick.clear(*command)

    assert "20 and 22 are reserved" in quick.envelopes("contract")[-1]["prompt"]
    shown = details(quick.gee("status", "-v"))
    assert "return a + b" in shown and "20 and 22 are reserved" in shown
    assert ("Amended" in shown) == (command[0] == "amend")
    assert quick.approve(waiting).state == "COMPLETED"
    quick.clear("trace", "--replay")


def test_a_redraft_after_an_objection_keeps_what_a_draft_cannot_say(green):
    (green.folder / "contract.md").write_text(QUICK_CONTRACT + "  protected_paths: [docs]\n")
    green.player("impl", OBJECTION).approve(green.clear("do", "--from", green.folder / "contract.md"))

    spec = green.document(green.clear("contract"), "spec.md").read_text()

    assert "add(20, 22)" in spec and "docs" in spec


def test_the_users_own_edit_after_an_objection_is_not_drafted_over(green):
    stopped = green.player("impl", OBJECTION).approve(green.clear("do", SENTENCE))
    spec = green.document(stopped, "spec.md")
    spec.write_text(spec.read_text().replace("add(20, 22)", "add(40, 2)"))

    assert green.clear("contract")["pending"]["kind"] == "contract"
    assert "add(40, 2)" in spec.read_text() and len(green.envelopes("contract")) == 1


@pytest.mark.slow
def test_a_task_goes_through_commit_rebase_follow_up_merge_and_retirement(green):
    green.commit().git("switch", "--quiet", "--create", "fix")
    first = green.approve(green.clear("do", SENTENCE))
    green.commit()
    assert green.gee("check", "--base", "main").exit == 0

    green.git("switch", "--quiet", "main")
    green.commit({"tests/test_other.py": f"{TEST_CLASS}    def test_other(self):\n        assert len('ab') == 2\n"})
    green.git("rebase", "--quiet", "main", "fix")
    assert green.gee("check", "--base", "main").exit == 0

    # A reviewer wants a result that the first task's acting check contradicts.
    as_text = criterion("add returns the sum in words", "add(20, 22)", "sum 4two")
    drafts(green, draft(as_text, editable_tests=["tests/test_calc.py"]))
    green.player(
        "impl",
        """
        edit('calc.py', 'a + b', '"sum " + str(a + b).replace("2", "two")')
        edit('tests/test_calc.py', '== 5', '== "sum 5"')
        """,
    )
    follow_up = green.clear("amend", "Return the sum in words")
    assert follow_up["task"]["id"] != first["task"]["id"]
    assert f"Follows: {first['task']['id']}" in details(green.gee("status", "-v"))
    assert "Replaces: the earlier AC-001" in details(green.gee("status", "-v"))
    assert green.approve(follow_up).state == "COMPLETED"
    green.commit()
    checked = green.gee("check", "--base", "main")
    assert checked.exit == 0 and ("AC-001 amended", "NOT_RUN") in rows(checked), checked

    own = green.gee("retire", follow_up["task"]["id"], "--note", "It is in the way")
    retirement = green.document(follow_up, "retired.md")
    assert (own["code"], retirement.exists()) == ("WRONG_STAGE", False) and own["next"].startswith("gee amend")
    retirement.write_text("---\nnote: It is in the way\nchannel: terminal\nat: today\n---\n")
    assert ("retired", "FAIL") in rows(green.gee("check", "--base", "main"))
    retirement.unlink()

    green.git("switch", "--quiet", "main")
    green.git("merge", "--quiet", "--no-ff", "--message=merge", "fix")
    assert green.gee("check").exit == 0

    green.git("switch", "--quiet", "--create", "later")
    green.commit(
        {
            "calc.py": "def add(a, b):\n    return 0\n\n\ndef double(a):\n    return 2 * a\n",
            "tests/test_calc.py": GREEN["tests/test_calc.py"],
        }
    )
    failed = green.gee("check")
    assert failed.exit == 1 and f"gee retire {follow_up['task']['id']}" in failed["warnings"][0]
    assert green.gee("check", first["task"]["id"]).exit == 0

    green.clear("retire", follow_up["task"]["id"], "--note", "add is no longer offered")
    green.commit()
    assert ("retired", "NOT_RUN") in rows(green.clear("check"))
    assert rows(green.clear("check", "--base", "main")) == {("retired", "NOT_RUN")}


@pytest.mark.slow
def test_a_follow_up_in_another_clone_can_bring_a_file_into_scope(quick):
    quick.commit().git("switch", "--quiet", "--create", "fix")
    done = quick.approve(quick.clear("do", SENTENCE))
    quick.commit({"README.md": "add adds\n"})
    clone = quick.folder / "clone"
    quick.git("clone", "--quiet", quick.root, clone)
    quick.clear("setup", "--yes", cwd=clone)
    assert quick.gee("check", "--base", "origin/main", cwd=clone)["next"].startswith(f"gee amend {done['task']['id']}")
    drafts(quick, draft(QUICK_ADDS, allowed_scope=["calc.py", "tests", "README.md"]))
    quick.player("impl", "")

    waiting = quick.clear("amend", done["task"]["id"], "The README may change too", cwd=clone)

    assert quick.approve(waiting, cwd=clone).state == "COMPLETED"
    assert quick.gee("check", "--base", "origin/main", cwd=clone).exit == 0


@pytest.mark.parametrize("worker", [True, False])
def test_with_no_drafter_a_follow_up_that_only_allows_paths_completes(world, worker):
    world.setup(CALC | {".gitignore": "__pycache__/\n", "old.txt": "old\n"}).commit()
    world.git("switch", "--quiet", "--create", "fix")
    if worker:
        world.worker().build(QUICK_CONTRACT)
    else:
        world.build(QUICK_CONTRACT)
        world.write({"calc.py": CALC["calc.py"].replace("a - b", "a + b")})
        world.clear("verify")
    (world.root / "old.txt").unlink()
    world.commit({"NOTES.md": "add adds\n"})
    assert world.gee("check", "--base", "main")["next"].endswith("'also allow NOTES.md and old.txt'")

    done = world.approve(world.clear("amend", "also allow NOTES.md and old.txt"))
    if not worker:
        done = world.gee("verify")

    assert done.state == "COMPLETED" and len(done["task"]["criteria"]) == 1
    world.commit().clear("check", "--base", "main")


@pytest.mark.parametrize(
    ("sentence", "added", "criteria"),
    [
        ("Add `NOTES.md`, ./docs/ and calc.py to the scope.", ["NOTES.md", "docs"], 1),
        ("NOTES.md도 허용해 줘", ["NOTES.md"], 1),
        ("also allow .git/config and docs", ["docs"], 1),
        ("Add triple, and describe it in NOTES.md.", ["NOTES.md"], 2),
        ("Make docs return a * b for *.md", [], 2),
        ("Add triple, but don't touch NOTES.md", [], 2),
        ("also allow image/png and ../outside", [], 2),
    ],
)
def test_with_no_drafter_an_amendment_brings_the_paths_that_it_names_into_scope(calc, sentence, added, criteria):
    calc.commit({"NOTES.md": "notes\n", "docs/index.md": "docs\n"}).submit(QUICK_CONTRACT)

    waiting = calc.clear("amend", sentence)

    shown = details(calc.gee("status", "-v"))
    assert f"Scope: {', '.join(['calc.py', 'tests', *added])}\n" in shown
    assert len(waiting["task"]["criteria"]) == criteria
    assert f"edit {waiting['task']['dir']}/spec.md" in shown


def test_a_follow_up_that_changes_nothing_does_not_complete(quick):
    quick.approve(quick.clear("do", SENTENCE))
    quick.player("impl", "")

    stopped = quick.approve(quick.clear("amend", "Rename the arguments"))

    assert stopped.state == "BLOCKED" and "changed nothing" in stopped.said


def test_only_the_user_retires_and_only_a_completed_task(quick):
    waiting = quick.clear("do", SENTENCE)
    assert quick.gee("retire", waiting["task"]["id"], "--note", "no")["code"] == "WRONG_STAGE"
    quick.approve(waiting)
    assert quick.gee("retire", waiting["task"]["id"], "--note", " ").exit == 2

    quick.configure(approvals={})

    assert quick.gee("retire", waiting["task"]["id"], "--note", "no")["code"] == "USER_APPROVAL_REQUIRED"
    assert not quick.document(waiting, "retired.md").exists()
