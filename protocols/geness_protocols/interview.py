"""The interview's ledger: what is decided, what is known, and what is still open."""

from typing import Literal

from geness_protocols.value import Value, digest

Topic = Literal[
    "goal", "contradiction", "scope", "failure", "verification", "non_goals", "constraints", "outputs",
    "assumptions",
]  # fmt: skip
Provenance = Literal["from-user", "from-code", "from-research"]
Lane = Literal["closer", "contrarian", "gap-hunter"]
Severity = Literal["HIGH", "MEDIUM", "LOW"]

LANES: tuple[Lane, ...] = ("closer", "contrarian", "gap-hunter")
ESSENTIAL: tuple[Topic, ...] = ("goal", "scope", "failure", "verification", "non_goals")
BY_IMPACT: tuple[Topic, ...] = (
    "goal", "contradiction", "scope", "failure", "verification", "non_goals", "assumptions", "constraints",
    "outputs",
)  # fmt: skip
PATIENCE = 3


class Fact(Value):
    """A literal from the repository, which Geness found in the file."""

    text: str
    path: str
    quote: str
    suggests: Topic | None = None
    suggestion: str | None = None


class Refinement(Value):
    decision: str
    reasoning: str
    constraints: tuple[str, ...]
    out_of_scope: tuple[str, ...]
    code_context: str


class Entry(Value):
    """A user's decision (`D-001`) or a fact (`K-001`)."""

    id: str
    topic: Topic
    text: str
    provenance: Provenance
    source: str | None = None
    question: str | None = None
    refinement: Refinement | None = None
    status: Literal["proposed", "locked", "superseded", "withdrawn"] = "locked"
    supersedes: str | None = None
    relayed: bool = False

    @property
    def statement(self) -> str:
        return self.refinement.decision if self.refinement else self.text


class Question(Value):
    """A gap to close (`Q-001`), or an audit lane's finding (`F-001`)."""

    id: str = ""
    topic: Topic
    text: str
    recommended: str | None = None
    blocking: bool = True
    essential: bool = False
    factual: bool = False
    lane: Lane | None = None
    severity: Severity | None = None
    status: Literal["open", "answered", "deferred", "dismissed"] = "open"
    owner: str | None = None
    impact: str | None = None


class Audit(Value):
    revision: int
    by: str


class Ledger(Value):
    topic: str
    hosted: bool = False
    revision: int = 0
    entries: tuple[Entry, ...] = ()
    questions: tuple[Question, ...] = ()
    turns: tuple[Topic, ...] = ()
    non_user_streak: int = 0
    restatement: str | None = None
    restated_by_user: bool = False
    audit: Audit | None = None
    closed: bool = False

    def entry(self, name: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.id == name), None)

    def question(self, name: str) -> Question | None:
        return next((question for question in self.questions if question.id == name), None)

    @property
    def requirements(self) -> tuple[Entry, ...]:
        """Only a user's confirmed decision becomes a requirement."""
        return tuple(e for e in self.entries if e.provenance == "from-user" and e.status == "locked")

    @property
    def facts(self) -> tuple[Entry, ...]:
        return tuple(e for e in self.entries if e.provenance != "from-user" and e.status == "locked")

    @property
    def unconfirmed(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.status == "proposed")

    @property
    def review_due(self) -> bool:
        """The last turns all dwelt on one kind of gap."""
        return len(self.turns) >= PATIENCE and len(set(self.turns[-PATIENCE:])) == 1

    @property
    def user_due(self) -> bool:
        """The last answers all came from code or research."""
        return self.non_user_streak >= PATIENCE

    @property
    def blockers(self) -> tuple[Question, ...]:
        """The questions that keep the interview open, the one to ask next first."""

        def rank(question: Question) -> tuple[bool, bool, int]:
            dwelt_on = self.review_due and question.topic == self.turns[-1]
            return self.user_due and question.factual, dwelt_on, BY_IMPACT.index(question.topic)

        return tuple(sorted((q for q in self.questions if q.blocking and q.status == "open"), key=rank))

    @property
    def settled(self) -> bool:
        """Nothing blocks, everything is confirmed, and each essential is stated."""
        stated = {entry.topic for entry in self.requirements}
        return not self.blockers and not self.unconfirmed and stated >= set(ESSENTIAL)

    @property
    def audited(self) -> bool:
        return self.audit is not None and self.audit.revision == self.revision

    @property
    def digest(self) -> str:
        return digest([self.revision, self.restatement, [e.model_dump(mode="json") for e in self.entries]])
