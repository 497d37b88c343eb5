"""What a person has to read stays short."""

from tests.supervisor.drafts import ADDS, SENTENCE, TRIPLES, criterion, draft, drafts
from tests.support.hosts import STEP
from tests.support.terminal import Terminal
from tests.support.world import FIX

MAX_LINES_OF_DOCUMENTS = 170
MAX_LINES_OF_VERIFICATION = 50
THREE_FUNCTIONS = f"""
{FIX}
append("calc.py", "\\n\\ndef triple(a):\\n    return 3 * a\\n\\n\\ndef half(a):\\n    return a / 2\\n")
edit("tests/test_calc.py", "add, double", "add, double, half, triple")
for name, arguments, result in [("add", "2, 3", 5), ("triple", 2, 6), ("half", 8, 4)]:
    append("tests/test_calc.py", f"\\n    def test_{{name}}(self):\\n        found = {{name}}({{arguments}})\\n")
    append("tests/test_calc.py", f"        assert found == {{result}}\\n")
"""


def test_the_documents_of_a_small_change_are_short(green):
    criteria = [ADDS, TRIPLES, criterion("half halves", "half(84)", "42")]
    limits = {"constraints": ["Use no new package", "Keep every signature"], "non_goals": ["Complex numbers"]}
    drafts(green, draft(*criteria, **limits))

    done = green.worker(THREE_FUNCTIONS).approve(green.clear("do", SENTENCE))

    folder = green.root / done["task"]["dir"]
    lengths = {path.name: len(path.read_text().splitlines()) for path in folder.glob("*.md")}
    assert done.state == "COMPLETED" and lengths.keys() == {"spec.md", "plan.md", "run.md", "verification.md"}
    del lengths["verification.md"]
    assert sum(lengths.values()) <= MAX_LINES_OF_DOCUMENTS - MAX_LINES_OF_VERIFICATION, lengths


def endpoint(outcome, request, printed):
    command = f"curl -s -X POST -H 'Content-Type: application/json' http://127.0.0.1:$GENESS_PORT/{request}"
    service = {
        "service_start": "flask --app notes db upgrade && flask --app notes run --port $GENESS_PORT",
        "service_ready": "curl -sf http://127.0.0.1:$GENESS_PORT/health",
    }
    return ADDS | service | {"outcome": outcome, "acting_command": command, "acting_output_contains": printed}


TAGS = draft(
    endpoint("A note can be saved with tags, and is returned with them", "notes -d '{\"tags\": [\"a\"]}'", '["a"]'),
    endpoint("GET /notes?tag=x lists only the notes that have the tag x", "notes?tag=work", "work"),
    endpoint("A tag that is empty or longer than 30 characters is refused with status 400", "notes -d '{}'", "400"),
    criterion("The migration adds the tags table and keeps every existing note", "migrate()", "3 notes kept"),
    ADDS | {"outcome": "The code passes the linter", "kind": "static", "baseline": "passes", "command": "ruff check ."}
    | {"acting_command": None, "acting_output_contains": None},
    goal="Notes can have tags, and can be listed by tag",
    constraints=["Tags are stored in lower case", "The migration can run twice", "No new package is added"],
    non_goals=["Renaming tags", "A page for tags"],
    allowed_scope=["notes/**", "migrations/**", "tests/**", "README.md"],
    prepare="pip install -r requirements.txt",
)  # fmt: skip


def test_the_approval_of_a_real_feature_fits_one_screen_and_a_key_shows_every_command(green):
    drafts(green, TAGS)
    green.clear("do", "Add tags to notes")

    terminal = Terminal(green, "approve").says("c", after="[y/N] ")
    folded = terminal.screen
    terminal.says("n", after="[y/N] ").ends()

    assert len(folded.splitlines()) <= 30 and max(map(len, folded.splitlines())) <= 80, folded
    assert folded.index("status 400") < folded.index("lower case") < folded.index("$ ")
    assert folded.count("$ python -m unittest") == folded.count("db upgrade") == 1
    unfolded = " ".join(terminal.screen.removeprefix(folded).split())
    assert all(each["acting_command"] in unfolded for each in TAGS["criteria"][:4])


def test_an_amendment_shows_only_the_lines_that_differ(green):
    drafts(green, draft(ADDS, TRIPLES, constraints=["Be quick", "Be kind"]))
    green.approve(green.clear("do", SENTENCE), "--no-run")
    drafts(green, draft(ADDS, TRIPLES | {"command": "true"}, constraints=["Be quick", "Be exact"]))

    green.clear("amend", "Be exact")

    changed = [text for _, text in green.gee("status", "-v")["details"] if text.startswith(("+ ", "- "))]
    assert changed == [f"- $ {ADDS['command']}", "+ $ true", "+ Amended: Be exact", "- Be kind", "+ Be exact"]
    assert "add returns the sum" not in green.screen("approve")


INTERVIEWER = """
def ask(topic, text, recommended):
    return dict(topic=topic, text=text, recommended=recommended, blocking=True, factual=False)

advice = {"Q-001": "Users can sign up", "Q-003": "Answer with status 400", "Q-005": "Password resets"}
questions = [
    ask("failure", "What if the address is taken?", "Refuse it"),
    ask("constraints", "How long does a token last?", "A week"),
    ask("outputs", "Who sees the old notes?", "Nobody"),
]
if envelope["job"] == "interview":
    recommendations = [dict(question=name, answer=text) for name, text in advice.items()]
    reply(questions=questions, recommendations=recommendations, facts=[], refinements=[], restatement=None)
elif envelope["lane"] == "gap-hunter":
    reply(passed=False, findings=[dict(severity="HIGH", topic="failure", text="A wrong password?", recommended="401")])
else:
    reply(passed=True, findings=[])
"""


def test_a_vague_wish_takes_eight_prompts_and_seven_model_calls_before_any_code(green):
    decisions = [f"D-00{number}" for number in range(1, 9)]
    green.player("brief", INTERVIEWER).worker("reply(status='blocked')")
    drafted = draft(ADDS | {"source_refs": decisions})
    green.player("contract", f"reply(proposals=[]) if envelope['job'] == 'qa' else reply(**{drafted})")
    steps = [STEP | {"id": name, "files": ["calc.py"], "risks": [f"{name} may be slow"]} for name in "abc"]
    green.player("plan", f"reply(steps={steps}, probes=[], wrong_assumption=None)")

    terminal = Terminal(green, "add accounts").says("People sign up and log in").says("").says("30 days").says("")
    terminal.says("").agrees("Is this what you want?", "Approve this contract?", "Approve this plan?").ends()

    assert terminal.screen.count("\n> ") + terminal.screen.lower().count("[y/n]") == 8
    assert sum(len(green.envelopes(role)) for role in ("brief", "contract", "plan")) == 7
    assert "Password resets" in terminal.screen.partition("Is this what you want?")[0]
    assert "Files: calc.py" in terminal.screen and "Risk: b may be slow" in terminal.screen
    assert "How long does a token last? → 30 days" in green.envelopes("impl")[0]["prompt"]
