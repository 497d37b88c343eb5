"""Takes one task through every role, each played by a command, and collects the keys that the commands receive."""

ROLES = ("brief", "contract", "plan", "impl", "verify")
ANSWERS = ("add returns the sum", "calc.py", "As today", "grep -q 'a + b' calc.py", "double")

# The first attempt is wrong, so that the second one receives feedback.
SCRIPT = """
criterion = dict.fromkeys(
    "output_contains acting_command acting_output_contains acting_procedure service_start service_ready "
    "manual_procedure".split()
)
criterion.update(outcome="add returns the sum", required=True, kind="static", baseline="fails", artifacts=[])
criterion.update(command="grep -q 'a + b' calc.py", source_refs=["D-001", "D-003"])
fix = dict(id="fix", kind="build", title="Fix add", criteria=["AC-001"], depends_on=[], files=["calc.py"])
fix.update(risks=[], stop_conditions=[], lessons=[], destructive=False, external=False)

match envelope["job"]:
    case "interview":
        reply(questions=[], recommendations=[], facts=[], refinements=[], restatement=None)
    case "audit":
        reply(passed=True, findings=[])
    case "draft":
        reply(
            goal="Fix add", non_goals=[], constraints=[], relevant_paths=[], criteria=[criterion],
            allowed_scope=["calc.py"], forbidden_scope=[], test_policy="frozen", editable_tests=[], prepare=None,
            network=False,
        )
    case "qa":
        reply(proposals=[])
    case "plan":
        reply(steps=[fix], probes=[], wrong_assumption=None)
    case "work":
        edit("calc.py", "a * b", "a + b")
        edit("calc.py", "a - b", "a * b")
        reply(status="done")
    case "review":
        reply(criteria=[dict(criterion="AC-001", supported=True, reason="It adds.")], findings=[], probes=[])
"""


def key_paths(data, parent=""):
    if isinstance(data, list):
        for item in data:
            yield from key_paths(item, f"{parent}[]")
    elif isinstance(data, dict):
        for key, value in data.items():
            yield f"{parent}.{key}"
            if key != "reply_schema":
                yield from key_paths(value, f"{parent}.{key}")


def keys_by_job(world):
    world.configure(sandbox="off")
    for role in ROLES:
        world.player(role, SCRIPT)
    world.setup()

    answer = world.clear("brief", "fix add")
    for number, text in enumerate(ANSWERS, start=1):
        answer = world.clear("answer", f"Q-00{number}", text)
    world.approve(answer)
    world.approve(world.clear("contract"))
    answer = world.approve(world.clear("plan"))
    assert answer.state == "COMPLETED", answer

    keys = {}
    for role in ROLES:
        for envelope in world.envelopes(role):
            job = f"{envelope['role']} {envelope['job']}"
            keys.setdefault(job, set()).update(key_paths(envelope))
    return {job: sorted(paths) for job, paths in keys.items()}
