"""The ledger of an interview, which records what is decided, what is known, and what is still open."""

from typing import Literal

from geness_protocols.value import Value, added_field, digest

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
# After this many turns on one topic, or answers that were not the user's, the order of the questions changes.
MAX_STREAK = 3
# The auditor's name when no model plays the brief role.
CODE_AUDITOR = "code"


class Fact(Value):
    """A statement about the repository, with a quotation that Geness found in the file."""

    text: str
    path: str
    quote: str
    suggests: Topic | None = None
    suggestion: str | None = None
    is_sure: bool = False  # The suggestion is sound enough that the user need only confirm it.


class Refinement(Value):
    """A model's more precise wording of a user's answer."""

    decision: str
    reasoning: str
    constraints: tuple[str, ...]
    out_of_scope: tuple[str, ...]
    code_context: str


class Entry(Value):
    """A user's decision (`D-001`) or a fact (`K-001`). It is `relayed` if a host's model passed the words on.

    The ledger's digest depends on this model. Declare any new field with `added_field`.
    """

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
        if self.refinement:
            return self.refinement.decision
        return self.text


class Question(Value):
    """A question of the interview (`Q-001`), or a finding of its audit (`F-001`)."""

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
    english: str = added_field("")  # The text of a finding that code worded in another language.


class Audit(Value):
    """`outdated` holds the lanes that the answers up to `revision` may have given something new to find."""

    revision: int
    by: str
    outdated: tuple[Lane, ...] = ()


class Ledger(Value):
    """An interview is `hosted` if a host's model conducts it. `turns` holds the topic of each decision, in order.

    One that is `for_drafter` holds only the drafter's few questions, and closes as soon as they are answered.
    """

    topic: str
    hosted: bool = False
    for_drafter: bool = False
    revision: int = 0
    entries: tuple[Entry, ...] = ()
    questions: tuple[Question, ...] = ()
    turns: tuple[Topic, ...] = ()
    non_user_streak: int = 0
    restatement: str | None = None
    restated_by_user: bool = False
    audit: Audit | None = None
    closed: bool = False
    # An imported spec's requirements already cover the essential topics, so only its open points are asked.
    from_spec: bool = False

    def entry(self, name: str) -> Entry | None:
        for entry in self.entries:
            if entry.id == name:
                return entry
        return None

    def question(self, name: str) -> Question | None:
        for question in self.questions:
            if question.id == name:
                return question
        return None

    @property
    def _confirmed(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.status == "locked"]

    @property
    def requirements(self) -> tuple[Entry, ...]:
        """The user's confirmed decisions. Nothing else becomes a requirement."""
        return tuple(entry for entry in self._confirmed if entry.provenance == "from-user")

    @property
    def facts(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self._confirmed if entry.provenance != "from-user")

    @property
    def unconfirmed(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.status == "proposed")

    @property
    def assumed(self) -> tuple[Question, ...]:
        """The essential questions that aren't asked, because their answer is known well enough.

        The restatement's screen shows those answers, and its approval makes them the user's decisions.
        """
        unanswered = [question for question in self.questions if question.status == "open"]
        return tuple(question for question in unanswered if question.essential and not question.blocking)

    @property
    def open_findings(self) -> tuple[Question, ...]:
        """The audit's findings that nobody has answered, deferred or dismissed."""
        return tuple(question for question in self.questions if question.lane and question.status == "open")

    def is_free_form(self, question: Question) -> bool:
        """Whether a question asks for something other than one of the essentials, and so may be answered with "yes".

        The closer of an audit without a model only asks for an essential again.
        """
        is_audited_by_code = self.audit is not None and self.audit.by == CODE_AUDITOR
        repeats_an_essential = is_audited_by_code and question.lane == "closer"
        return not (question.essential or repeats_an_essential)

    @property
    def review_due(self) -> bool:
        """Whether the last few decisions all had the same topic, so that another topic should come next."""
        recent_topics = self.turns[-MAX_STREAK:]
        return len(recent_topics) == MAX_STREAK and len(set(recent_topics)) == 1

    @property
    def user_due(self) -> bool:
        """Whether the last few answers all came from code or research, so that the user must give the next."""
        return self.non_user_streak >= MAX_STREAK

    @property
    def blockers(self) -> tuple[Question, ...]:
        """The questions that keep the interview open, in the order in which to ask them."""
        blocking = [question for question in self.questions if question.blocking and question.status == "open"]
        return tuple(sorted(blocking, key=self._asking_order))

    def _asking_order(self, question: Question) -> tuple[bool, bool, int]:
        must_wait_for_user = self.user_due and question.factual
        repeats_topic = self.review_due and question.topic == self.turns[-1]
        return must_wait_for_user, repeats_topic, BY_IMPACT.index(question.topic)

    @property
    def settled(self) -> bool:
        """Whether no question blocks, every answer is confirmed, and each essential topic has a decision."""
        if self.blockers or self.unconfirmed:
            return False
        if self.from_spec:
            return True
        decided_topics = {entry.topic for entry in self.requirements} | {question.topic for question in self.assumed}
        return decided_topics.issuperset(ESSENTIAL)

    @property
    def audited(self) -> bool:
        """Whether the current revision has been audited."""
        return not self.lanes_due

    @property
    def awaits_approval(self) -> bool:
        """Whether only the restatement is left to approve. That also confirms the closer's wording of the answers."""
        is_only_reworded = not any(entry.relayed for entry in self.unconfirmed)
        return self.audited and not self.blockers and is_only_reworded and (self.settled or bool(self.unconfirmed))

    @property
    def lanes_due(self) -> tuple[Lane, ...]:
        """The lanes that have yet to audit the current revision."""
        if self.audit is None or self.audit.revision != self.revision:
            return LANES
        return self.audit.outdated

    @property
    def digest(self) -> str:
        entries = [entry.model_dump(mode="json") for entry in self.entries]
        assumed = [question.recommended for question in self.assumed]
        return digest([self.revision, self.restatement, entries, *assumed])
