"""From a written contract to an approved plan, through `gee`."""

import pytest

from tests.documents.samples import document
from tests.support.world import CONTRACT, FIX, QUICK_CONTRACT

STEPS = """\
steps:
  - {id: second, title: Tidy, criteria: [AC-001], depends_on: [first]}
  - {id: first, title: Fix, criteria: [AC-001], files: [calc.py]}
"""
NEW_TEST_OUT_OF_SCOPE = CONTRACT.replace("-q", "-q tests/test_new.py").replace("calc.py, tests", "calc.py")


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def plan_from(world, front):
    (world.folder / "plan.md").write_text(document(front))
    return world.gee("plan", "--from", world.folder / "plan.md")


def test_a_faulty_file_makes_no_task(calc):
    typo = calc.submit(QUICK_CONTRACT.replace("goal", "gaol"))
    assert typo.exit == 2 and "contract.md:2: unknown key `gaol`" in typo.said
    unsound = calc.submit(QUICK_CONTRACT + "  forbidden_scope: ['{1..99999}']\ncontext: {relevant_paths: [gone.py]}\n")
    assert (unsound.exit, unsound["code"]) == (1, "CONTRACT_QA")
    assert "256 alternatives" in unsound.said and "gone.py, which doesn't exist" in unsound.said
    assert not list(calc.root.glob(".geness/tasks/*"))


def test_a_pasted_contract_and_a_plain_plan_become_proper_documents(calc):
    (calc.folder / "pasted.txt").write_text(f"From the chat:\n```yaml\n# mine\n{QUICK_CONTRACT}```\nGood luck.\n")
    submitted = calc.clear("contract", "--from", calc.folder / "pasted.txt")
    spec = calc.document(submitted, "spec.md").read_text()
    assert spec.startswith("---\n# mine\ngoal: Fix add\n")
    assert spec.endswith("\n---\nFrom the chat:\nGood luck.\n")

    calc.approve(submitted)
    (calc.folder / "plan.yaml").write_text(STEPS)
    planned = calc.clear("plan", "--from", calc.folder / "plan.yaml")
    plan = calc.document(planned, "plan.md")
    assert planned.state == "PLAN_READY"
    assert plan.read_text().startswith("---\nsteps:\n")

    plan.write_text(STEPS.replace("Tidy", "Tidy up") + "# by hand\n")
    calc.clear("plan")
    assert plan.read_text().startswith("---\n" + STEPS.replace("Tidy", "Tidy up"))
    assert "# by hand\n---\n" in plan.read_text()


def test_saving_again_or_editing_prose_keeps_the_approval(calc):
    approved = calc.approve(calc.submit(QUICK_CONTRACT.replace("Fix add", "덧셈 오류 수정  # 급함")))
    spec = calc.document(approved, "spec.md")
    assert spec.parent.name.startswith("덧셈-오류-수정--task-")
    spec.write_bytes(("\ufeff\n" + spec.read_text() + "My notes\n---\nmore\n").replace("\n", "\r\n").encode())
    planned = calc.clear("plan")
    assert (planned.state, planned["task"]["contract_digest"]) == ("PLAN_READY", approved["task"]["contract_digest"])
    assert "# 급함" in spec.read_text() and spec.read_text().endswith("My notes\n---\nmore\n")


def test_a_criterion_edited_after_it_passed_reopens_the_task(calc):
    front = QUICK_CONTRACT.replace("execution:", "  - {outcome: It reads well, manual: Read it}\nexecution:")
    waiting = calc.player("impl", FIX).build(front)
    assert waiting["task"]["criteria"][0]["verdict"] == "PASS"
    replace(calc.document(waiting, "spec.md"), "add returns the sum", "add returns the exact sum")
    reopened = calc.gee("status")
    assert (reopened.state, reopened["pending"]["kind"]) == ("REOPENED", "contract")
    assert reopened["task"]["criteria"][0]["verdict"] == "NOT_RUN"
    assert calc.gee("done").exit == 1
    screen = " ".join(calc.typed("approve").stdout.split())
    assert "AC-001 - add returns the sum + add returns the exact sum" in screen


def test_a_removed_criterion_never_lends_its_id(calc):
    first = calc.submit(QUICK_CONTRACT)
    (calc.folder / "new.md").write_text(document(QUICK_CONTRACT.replace("add returns the sum", "Something else")))
    second = calc.clear("contract", first["task"]["id"], "--from", calc.folder / "new.md")
    assert [criterion["id"] for criterion in second["task"]["criteria"]] == ["AC-002"]
    replace(calc.document(second, "spec.md"), "id: AC-002", "id: AC-001")
    assert "AC-001 was another criterion's id" in calc.gee("contract").said


@pytest.mark.parametrize(
    ("front", "said", "corrected"),
    [
        (QUICK_CONTRACT.replace("a + b", "a - b"), "already passes", "    baseline: passes\n"),
        (QUICK_CONTRACT.replace("    mech", "    baseline: passes\n    mech"), "already broken", "sum\n    mechanical"),
        (NEW_TEST_OUT_OF_SCOPE, "finds no test yet", "tests/**"),
    ],
    ids=["proves nothing", "broken guard", "no tests yet"],
)
def test_preflight_holds_and_offers_the_corrected_contract(calc, front, said, corrected):
    held = calc.plan("# mine\n" + front)
    assert (held.exit, held["pending"]["kind"]) == (1, "proposal") and said in held.said
    adopted = calc.approve(held)
    text = calc.document(adopted, "spec.md").read_text()
    assert adopted.state == "SPEC_APPROVED" and corrected in text and "# mine" in text
    assert adopted["task"]["contract_digest"] != held["task"]["contract_digest"]
    assert calc.clear("plan")["pending"]["kind"] == "plan"


def test_a_rejected_correction_leaves_the_contract_and_the_hold(calc):
    held = calc.plan(QUICK_CONTRACT.replace("a + b", "a - b"))
    assert calc.gee("reject")["task"]["contract_digest"] == held["task"]["contract_digest"]
    assert "already passes" in calc.gee("plan").said


def test_a_written_plan_must_pass_the_gate_and_then_runs_in_dependency_order(calc):
    calc.player("impl", FIX).approve(calc.submit(QUICK_CONTRACT))
    bad = "steps:\n  - {id: a, title: A, depends_on: [b], files: [setup.py]}\n"
    held = plan_from(calc, bad + "  - {id: b, title: B, depends_on: [a, c], criteria: [AC-9]}\n")
    assert (held.exit, held.get("pending")) == (1, None)
    for said in (
        "form a cycle",
        "c, which is not a step",
        "covers AC-001",
        "setup.py, which is out of",
        "AC-9, which is",
    ):
        assert said in held.said
    assert calc.approve(plan_from(calc, STEPS)).state == "COMPLETED"
    assert [envelope["step"]["id"] for envelope in calc.envelopes()] == ["first", "second"]


def test_an_acting_procedure_needs_a_probe(calc):
    held = calc.plan(QUICK_CONTRACT.replace("execution:", "    acting: {procedure: Add two numbers}\nexecution:"))
    assert held.exit == 1 and "no probe" in held.said
    probe = (
        """probes:\n  - {criterion: AC-001, command: "python -c 'import calc; print(calc.add(2, 3))'", expect: 5}\n"""
    )
    replace(calc.document(held, "plan.md"), "steps:", probe + "steps:")
    assert calc.clear("plan")["pending"]["kind"] == "plan"


def test_a_plan_edited_by_hand_is_kept_and_a_replaced_one_is_versioned(calc):
    planned = calc.plan(QUICK_CONTRACT)
    path = calc.document(planned, "plan.md")
    replace(path, "title: Fix add", "title: My way  # on purpose")
    again = calc.clear("plan")
    assert again["pending"]["digest"] != planned["pending"]["digest"]
    assert "title: My way  # on purpose" in path.read_text()
    plan_from(calc, STEPS)
    assert "Tidy" in path.read_text() and "# on purpose" in path.with_name("plan.r2.md").read_text()


def test_a_plan_from_a_file_keeps_its_comments_and_prose_and_so_does_the_one_before_it(calc):
    calc.approve(calc.submit(QUICK_CONTRACT))
    (calc.folder / "plan.md").write_text(f"---\n# Agreed on Monday.\n{STEPS}---\nAsk Mina first.\n")
    planned = calc.clear("plan", "--from", calc.folder / "plan.md")
    path = calc.document(calc.approve(planned, "--no-run"), "plan.md")
    assert path.read_text().startswith(f"---\n# Agreed on Monday.\n{STEPS}")
    assert "status: approved" in path.read_text() and path.read_text().endswith("---\nAsk Mina first.\n")

    for remark in ("# Second thoughts.\n", "# Third thoughts.\n"):
        plan_from(calc, remark + STEPS)

    assert "# Third thoughts." in path.read_text()
    earlier = "".join(revision.read_text() for revision in path.parent.glob("plan.r*.md"))
    assert "# Agreed on Monday." in earlier and "# Second thoughts." in earlier


def test_a_glob_through_a_linked_folder_is_refused_at_once_with_its_real_path(calc):
    (calc.root / "checks").symlink_to("tests")
    (calc.root / "shared").symlink_to(calc.user)
    for front, said in [
        (QUICK_CONTRACT.replace("tests]", "checks/**]"), "Write tests/** instead"),
        (QUICK_CONTRACT + "  protected_paths: [checks/test_calc.py]\n", "Write tests/test_calc.py instead"),
        (QUICK_CONTRACT.replace("tests]", "shared]"), "out of the project"),
    ]:
        refused = calc.submit(front)
        assert refused.exit == 2 and said in refused.said
    assert not list(calc.root.glob(".geness/tasks/*"))

    spec = calc.document(calc.submit(QUICK_CONTRACT.replace("tests]", "checks, tests]")), "spec.md")
    replace(spec, "checks, tests]", "checks]")
    assert "Write tests instead" in calc.gee("contract").said


def test_a_plan_whose_prose_alone_was_edited_keeps_it(calc):
    path = calc.document(calc.plan(QUICK_CONTRACT), "plan.md")
    path.write_text(path.read_text() + "Ask Mina first.\n")
    calc.approve(calc.clear("plan"), "--no-run")
    assert "Ask Mina first." in path.read_text()


def test_policy_approves_an_ordinary_plan_but_no_destructive_step(calc):
    calc.configure(approvals={"unattended": True, "plan": "policy"})
    planned = calc.plan(QUICK_CONTRACT)
    assert planned.state == "PLAN_APPROVED" and "actor: policy" in calc.document(planned, "plan.md").read_text()
    assert plan_from(calc, STEPS.replace("title: Fix", "title: Fix, destructive: true")).state == "PLAN_READY"


def test_policy_approves_no_permission(calc):
    calc.configure(approvals={"unattended": True, "plan": "policy"})
    assert calc.plan(QUICK_CONTRACT + "  network: true\n").state == "PLAN_READY"


def test_a_replan_of_the_method_needs_no_approval_but_a_new_probe_does(calc):
    calc.ready(QUICK_CONTRACT)
    assert plan_from(calc, STEPS).state == "PLAN_APPROVED"
    assert plan_from(calc, STEPS + "probes: [{criterion: AC-001, command: ls}]\n").state == "PLAN_READY"


def test_policy_never_approves_what_the_user_turned_down(calc):
    replace(calc.document(calc.ready(QUICK_CONTRACT), "plan.md"), "title: Fix add", "title: Another way")
    assert calc.clear("reject").state == "REOPENED"
    for _ in range(2):
        assert calc.clear("plan").state == "PLAN_READY"


def test_the_plan_role_is_told_why_a_plan_was_turned_down(calc):
    step = "dict.fromkeys('depends_on files risks stop_conditions lessons'.split(), [])"
    step += " | dict(id='a', kind='build', title='By the role', criteria=['AC-001'], destructive=False, external=False)"
    calc.player("plan", f"reply(steps=[{step}], probes=[], wrong_assumption=None)")
    path = calc.document(calc.plan(QUICK_CONTRACT), "plan.md")
    replace(path, "title: By the role", "title: By hand")
    calc.clear("reject", "--note", "Too hasty")
    assert calc.clear("plan").state == "PLAN_READY"
    assert "Too hasty" in calc.envelopes("plan")[-1]["prompt"]
    assert "title: By the role" in path.read_text() and "By hand" in path.with_name("plan.r2.md").read_text()


def test_the_contract_role_only_advises_on_a_written_contract(calc):
    sound, unsound = ({"path": path, "value_json": '["/a"]'} for path in ("constraints", "execution.allowed_scope"))
    calc.player("contract", f"reply(proposals=[dict(reason='Why', edits=[edit]) for edit in {[unsound, sound]}])")
    advised = calc.submit(QUICK_CONTRACT)
    assert advised["pending"]["kind"] == "contract" and len(advised["proposals"]) == 1
    adopted = calc.clear("contract", "--adopt", "P-001")
    assert "constraints:\n  - /a\n" in calc.document(adopted, "spec.md").read_text()
