"""`gee setup --try`, with the real hosts and the scripted model."""

from pathlib import Path

from tests.hosts.test_profiles import DRAFTED
from tests.support.hosts import AUDIT, DONE, DRAFT, INTERVIEW, PLAN, QA, REVIEW, WORK
from tests.support.model import Fail, Reply, Say, Shell
from tests.support.terminal import Terminal

FIX = Shell("sed -i 's/coupon in COUPONS/COUPONS.get(coupon, date.min) >= date.today()/' shop.py")


def test_each_prompt_is_sent_once_and_its_cost_is_reported(hosted, model):
    hosted.configure(profile="cross-model")
    model.on(DRAFT, Reply(DRAFTED))
    model.on(WORK, FIX, DONE)
    hosted.commit()

    answer = hosted.clear("setup", "--try", "--yes")

    trials = answer["trials"]
    assert [trial["job"] for trial in trials] == ["interview", "audit", "draft", "qa", "plan", "work", "review"]
    first_requests = [request for request in model.requests if not request.results]
    openings = [INTERVIEW, AUDIT, DRAFT, QA, PLAN, WORK, REVIEW]
    for trial, request, opening in zip(trials, first_requests, openings, strict=True):
        assert trial["ok"] and trial["agent"] == request.host and opening in request.prompt, trial
        assert trial["usage"]["input_tokens"] >= 100
    assert trials[5]["detail"] == "Its change passes the checks."
    assert "+    if COUPONS.get" in model.asked(REVIEW)[0].prompt
    assert (
        "7 of 7 calls worked" in answer.said and "$" in answer.said and "No price was reported by codex" in answer.said
    )
    assert answer["setup"]["state"] == "SETUP_READY"
    assert hosted.git("status", "--short") == "" and hosted.gee("tasks")["tasks"] == []
    assert list(Path(hosted.env["TMPDIR"]).glob("geness-*")) == []


def test_one_failure_does_not_hide_the_next(hosted, model):
    hosted.configure(roles={"contract": "codex", "plan": "codex", "impl": "codex", "verify": "codex"})
    model.on(DRAFT, Fail(401))
    model.on(PLAN, Say("Here is my plan, in prose."))
    model.on(WORK, DONE)

    answer = hosted.gee("setup", "--try", "--yes")

    draft, qa, plan, work, review = answer["trials"]
    assert (answer.exit, answer["code"]) == (1, "SETUP_ATTENTION")
    assert [trial["ok"] for trial in (draft, qa, plan, work, review)] == [False, True, False, False, True]
    assert draft["remedy"] == "Log in to codex, then run `gee setup --try`."
    assert "held no JSON object" in plan["detail"] and "didn't change" in work["detail"]


def test_no_model_is_called_until_the_user_agrees(hosted, model):
    hosted.configure(roles={"verify": "codex"})
    hosted.clear("setup", "--checks")

    held = hosted.gee("setup", "--try")
    assert (held.exit, held["code"], held["next"]) == (1, "USER_APPROVAL_REQUIRED", "gee setup --try --yes")
    declined = Terminal(hosted, "setup", "--try").sees("through codex").says("", after="[y/N] ")
    assert declined.ends() == 0 and model.requests == []

    agreed = Terminal(hosted, "setup", "--try").says("y", after="[y/N] ")
    assert agreed.ends() == 0, agreed.screen
    assert "✓ verify (review)" in agreed.screen and "120 tokens" in agreed.screen


def test_with_no_host_there_is_nothing_to_try(calc):
    calc.player("impl", "")

    assert "nothing to try" in calc.clear("setup", "--try").said
    assert calc.envelopes() == []
