"""The catalog's entries for ids, which the code compares, stores and puts into JSON in English.

They are given to `tr` only where they are shown.
"""

from geness_protocols.wording import tr_noop

STATES = (tr_noop("completed"), tr_noop("blocked"), tr_noop("failed"), tr_noop("cancelled"), tr_noop("paused"))
TOPICS = (
    tr_noop("goal"),
    tr_noop("contradiction"),
    tr_noop("scope"),
    tr_noop("failure"),
    tr_noop("verification"),
    tr_noop("non_goals"),
    tr_noop("constraints"),
    tr_noop("outputs"),
    tr_noop("assumptions"),
)
BLOCKER_CATEGORIES = (
    tr_noop("environment"),
    tr_noop("reply"),
    tr_noop("memory"),
    tr_noop("worker"),
    tr_noop("budget"),
    tr_noop("no_progress"),
    tr_noop("violation"),
    tr_noop("verification"),
    tr_noop("evidence"),
    tr_noop("observation"),
)
DECISIONS = (
    tr_noop("answers"),
    tr_noop("restatement"),
    tr_noop("proposal"),
    tr_noop("contract"),
    tr_noop("plan"),
    tr_noop("changes"),
    tr_noop("finding"),
    tr_noop("attempts"),
    tr_noop("snapshot"),
    tr_noop("observation"),
    tr_noop("reopen"),
)
KINDS_OF_CHANGE = (tr_noop("added"), tr_noop("modified"), tr_noop("deleted"))
EFFECTS = (
    tr_noop("consult the interviewer"),
    tr_noop("audit the interview"),
    tr_noop("draft the contract"),
    tr_noop("open the interview"),
    tr_noop("review the contract"),
    tr_noop("begin planning"),
    tr_noop("run preflight"),
    tr_noop("propose a plan"),
    tr_noop("take a snapshot"),
    tr_noop("run the worker"),
    tr_noop("check the step"),
    tr_noop("run the checks"),
    tr_noop("review the change"),
    tr_noop("measure the tests' strength"),
    tr_noop("record the outcome"),
    tr_noop("audit the evidence"),
    tr_noop("write the reports"),
)
ROW_SUBJECTS = (
    tr_noop("checks"),
    tr_noop("test run"),
    tr_noop("scope"),
    tr_noop("old tests"),
    tr_noop("weakened"),
    tr_noop("hard-coded"),
    tr_noop("untested"),
    tr_noop("build"),
    tr_noop("ignored file"),
    tr_noop("review"),
    tr_noop("frozen files"),
    tr_noop("now raises"),
    tr_noop("behavior"),
    tr_noop("not run"),
    tr_noop("known failure"),
    tr_noop("flaky"),
    tr_noop("worth a look"),
    tr_noop("not checked"),
    tr_noop("waived"),
    tr_noop("detection"),
    tr_noop("unnoticed"),
    tr_noop("strength"),
    tr_noop("accepted"),
    tr_noop("sandbox"),
    tr_noop("files"),
    tr_noop("digests"),
    tr_noop("prepare"),
    tr_noop("retired"),
)
FILE_STATUSES = (tr_noop("test"), tr_noop("inert"), tr_noop("run"))
GATE_OUTCOMES = (tr_noop("proved"), tr_noop("not proved"), tr_noop("sent back"))
