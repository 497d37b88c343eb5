"""Whatever a worker does or is told to undo, the user gets their files back byte for byte."""

import os
import shutil
import signal
import stat
import sys

import pytest

from geness.tree import snapshots
from tests.support.world import CALC, FIX, GATED, QUICK_CONTRACT, World, until

# A worker that does exactly what the feedback advises.
OBEDIENT = """
for item in envelope["feedback"]:
    if item["original"]:
        Path(item["subject"]).unlink(missing_ok=True)
        shutil.copy2(item["original"], item["subject"], follow_symlinks=False)
    elif item["restore"] and "Undo" in item["restore"]:
        os.remove(item["subject"])
"""
ORIGINALS = {
    "logo.png": (b"\x89PNG\r\n\x1a\n\0" + bytes(range(256)) * 40, 0o644),
    "prices.csv": (b"1234567,abcdefg\n" * 100_000, 0o644),
    "larger than is parsed.csv": (b"1234567,abcdefg\n" * 200_000, 0o640),
    ".env.test": (b"API_TOKEN=sk-ant-Zx81Qw72Er63Ty54Ui45Op36\n", 0o600),
    "menu.txt": ("café crème\r\n".encode("latin-1"), 0o644),
    "utf16.txt": ("메모".encode("utf-16"), 0o444),
    "tools/sign.py": (b"key = hashlib.sha256(b'a')\npassword = 'hunter2hunter2'\n", 0o750),
    "empty": (b"", 0o644),
}
GUIDE = "Tag the commit.\n"


def put(world, files):
    for name, (content, mode) in files.items():
        path = world.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode)


def found(world, names):
    return {
        name: ((world.root / name).read_bytes(), stat.S_IMODE((world.root / name).stat().st_mode)) for name in names
    }


def text_of(world, name):
    return (world.root / name).read_text()


def once(script):
    """A worker that runs a script in its first attempt, does the job, and obeys the feedback in later attempts."""
    return f"if attempt == 1:\n    {script}\n{FIX}\n{OBEDIENT}"


def with_the_user_editing(world, files, worker):
    """Runs the task, and has the user write files while its first worker is at work."""
    world.worker(GATED + worker).ready(QUICK_CONTRACT)
    command = world.at_work("impl")
    world.write(files)
    world.open_gate()
    return command.answer()


@pytest.fixture
def guide(world):
    return world.setup(CALC | {"RELEASING.md": GUIDE})


@pytest.fixture
def undone(guide):
    """A completed task, whose repair undid an edit of the user's and removed a new file of theirs."""
    mine = {"RELEASING.md": GUIDE + "Then push.\n", "docs/my notes.txt": "mine"}
    assert with_the_user_editing(guide, mine, OBEDIENT).state == "COMPLETED"
    return guide


@pytest.mark.parametrize("committed", [False, True], ids=["uncommitted", "committed"])
def test_the_offered_original_has_the_exact_bytes_and_mode(calc, committed):
    put(calc, ORIGINALS)
    (calc.root / "latest").symlink_to("prices.csv")
    if committed:
        calc.commit()
    spoil = f"[(os.remove(name), write(name, 'spoiled')) for name in {[*ORIGINALS, 'latest']}]"

    answer = calc.worker(once(spoil)).build(QUICK_CONTRACT)

    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 2)
    assert found(calc, ORIGINALS) == ORIGINALS and os.readlink(calc.root / "latest") == "prices.csv"
    assert "Zx81Qw72" not in str(calc.envelopes())
    holders = [path for path in calc.home.rglob("*") if path.is_file() and b"Zx81Qw72" in path.read_bytes()]
    assert [(path.parent.name, stat.S_IMODE(path.stat().st_mode)) for path in holders] == [("contents", 0o600)]


def test_the_original_of_a_file_in_a_submodule_or_with_converted_line_endings_is_exact(world):
    origin = World(world.folder / "elsewhere").commit({"tests/test_lib.py": "def test_a():\n    assert 1\n"}).root
    world.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", origin, "lib")
    put(world, {"run.bat": (b"echo a\r\n", 0o644)})
    world.setup(CALC | {".gitattributes": "*.bat text eol=crlf\n"})
    before = found(world, ["lib/tests/test_lib.py", "run.bat"])

    answer = world.worker(once(f"[write(name, '') for name in {[*before]}]")).build(QUICK_CONTRACT)

    assert (answer.state, answer["task"]["attempts"], found(world, before)) == ("COMPLETED", 2, before)


@pytest.mark.slow
def test_an_edit_that_the_worker_does_not_account_for_is_the_users(guide):
    mine = {"RELEASING.md": GUIDE + "Then push.\n", "notes.txt": "mine"}
    worker = OBEDIENT + "reply(status='done', summary='See old_notes.txt.', changed_files=['calc.py'])"

    asked = with_the_user_editing(guide, mine, worker)

    assert (asked["pending"]["kind"], len(guide.envelopes())) == ("changes", 1)
    assert "RELEASING.md" in asked.said and "notes.txt" in asked.said and "taken to be yours" in asked.said
    assert guide.approve(asked).state == "COMPLETED"
    assert {name: text_of(guide, name) for name in mine} == mine and guide.clear("restore")["paths"] == []


def test_the_users_edit_is_not_undone_together_with_the_workers(guide):
    worker = f"attempt == 1 and write('junk.txt', '')\n{OBEDIENT}reply(status='done', changed_files=['junk.txt'])"

    asked = with_the_user_editing(guide, {"notes.txt": "mine"}, worker)

    assert "notes.txt" in asked.said and "junk.txt" not in asked.said
    assert guide.approve(asked).state == "COMPLETED"
    assert text_of(guide, "notes.txt") == "mine" and not (guide.root / "junk.txt").exists()


def test_an_edit_made_while_the_task_waits_is_the_users_even_if_the_worker_reports_nothing(guide):
    guide.worker(FIX + OBEDIENT).ready(QUICK_CONTRACT)
    guide.write({"notes.txt": "mine"})

    assert guide.gee("impl")["pending"]["kind"] == "changes"
    assert text_of(guide, "notes.txt") == "mine"


def test_what_a_repair_undid_is_named_and_comes_back(undone):
    names = ["RELEASING.md", "docs/my notes.txt"]
    status = undone.clear("status")
    assert text_of(undone, "RELEASING.md") == GUIDE and undone.clear("restore")["paths"] == names
    for told in (" ".join(status["warnings"]), undone.document(status, "verification.md").read_text()):
        assert all(word in told for word in (*names, "gee restore"))

    undone.clear("restore", "--path", "RELEASING.md")
    undone.clear("restore", "--path", "my notes.txt", cwd=undone.root / "docs")

    assert [text_of(undone, name) for name in names] == [GUIDE + "Then push.\n", "mine"]
    undone.write({"RELEASING.md": "Edited further."})
    assert undone.clear("restore")["paths"] == [] and "gee restore" not in str(undone.clear("status"))


def test_restoring_keeps_what_it_replaces_and_destroys_nothing_that_is_in_the_way(undone):
    undone.write({"RELEASING.md": "Newer work."})
    (warning,) = undone.clear("restore", "--path", undone.root / "RELEASING.md")["warnings"]
    undone.clear("prune", "--yes", "--days", 0)
    assert (undone.folder / warning.rpartition(" at ")[2]).read_text() == "Newer work."

    def refusal(path="docs/my notes.txt"):
        answer = undone.gee("restore", "--path", path)
        assert answer.exit == 2
        return answer.said

    assert "kept no undone content" in refusal("calc.py") and "kept no undone content" in refusal("../elsewhere")
    undone.write({"docs/my notes.txt/inner": ""})
    assert "is now a folder" in refusal()
    shutil.rmtree(undone.root / "docs")
    undone.write({"docs": "a file"})
    assert "docs is no longer a folder" in refusal()
    (undone.root / "docs").unlink()
    (undone.root / "docs").symlink_to(undone.user)
    assert "docs is no longer a folder" in refusal() and not list(undone.user.glob("*.txt"))
    (undone.root / "docs").unlink()
    undone.clear("restore", "--path", "docs/my notes.txt")
    assert text_of(undone, "docs/my notes.txt") == "mine"

    for copy in undone.home.glob("runtime/*/*/evidence/*/contents/*"):
        copy.write_text("damaged")
    undone.write({"docs/my notes.txt": "newer"})
    assert "damaged or was removed" in refusal() and text_of(undone, "docs/my notes.txt") == "newer"


def test_pruning_spares_undone_content_until_it_is_restored(undone):
    (evidence,) = undone.home.glob("runtime/*/*/evidence/*")
    undone.clear("prune", "--yes", "--days", 0)
    assert not (evidence / "trees").exists() and undone.clear("prune", "--days", 0)["paths"] == []

    for path in undone.clear("restore")["paths"]:
        undone.clear("restore", "--path", path)

    assert text_of(undone, "docs/my notes.txt") == "mine"
    undone.clear("prune", "--yes", "--days", 0)
    assert [copy.read_text() for copy in evidence.glob("contents/*")] == [GUIDE], "only what restoring replaced"


@pytest.mark.parametrize("when", ["before the task", "after its approval"])
def test_uncommitted_work_that_a_worker_wipes_out_within_its_scope_comes_back(guide, when):
    mine = {"calc.py": CALC["calc.py"] + "# An idea of mine.\n", "tests/sketch.txt": "a", "tests/data.bin": "\0b"}
    guide.worker(f"sh('git checkout -q calc.py; git clean -fdq tests'); write('tests/data.bin', 'c'); {FIX}")
    if when == "before the task":
        guide.write(mine)
    guide.ready(QUICK_CONTRACT + "  test_policy: open\n")
    guide.write(mine)

    assert "gee restore" in " ".join(guide.gee("impl")["warnings"])

    assert guide.clear("restore")["paths"] == sorted(mine)
    for path in mine:
        guide.clear("restore", "--path", path)
    assert {name: text_of(guide, name) for name in mine} == mine


def test_ordinary_work_on_uncommitted_files_is_no_loss(guide):
    guide.write({"calc.py": CALC["calc.py"] + "# An idea of mine.\n"})
    worker = f"""
        if attempt == 1:
            write('tests/draft.txt', 'its own')
        else:
            os.remove('tests/draft.txt'); os.remove('RELEASING.md'); {FIX}
    """
    answer = guide.worker(worker).build(QUICK_CONTRACT.replace("calc.py, tests", "calc.py, tests, RELEASING.md"))

    assert (answer.state, answer.get("warnings"), guide.clear("restore")["paths"]) == ("COMPLETED", None, [])


@pytest.mark.parametrize("ending", ["cancel", "pause", "kill"])
def test_a_file_that_an_interrupted_worker_removed_comes_back(guide, ending):
    guide.write({"tests/sketch.txt": "mine"})
    guide.worker("Path('tests/sketch.txt').unlink(missing_ok=True)" + GATED).ready(QUICK_CONTRACT)
    command = guide.at_work("impl")
    until(lambda: not (guide.root / "tests/sketch.txt").exists())
    assert guide.gee("restore", "--path", "tests/sketch.txt")["code"] == "WRITER_ACTIVE"

    if ending == "kill":
        command.signal(signal.SIGKILL)
    else:
        guide.clear(ending)
    command.answer()

    assert guide.clear("restore")["paths"] == ["tests/sketch.txt"]
    guide.clear("restore", "--path", "tests/sketch.txt")
    assert text_of(guide, "tests/sketch.txt") == "mine"


def lower_the_total_limit():
    snapshots.MAX_TOTAL_BYTES = 25_000


def test_past_the_total_limit_no_original_is_offered_and_the_user_is_asked(calc):
    calc.fault = lower_the_total_limit
    calc.write({"a.csv": "a" * 10_000, "b.csv": "b" * 11_000, "c.csv": "c" * 12_000})
    calc.worker(once("append('a.csv', '!'); append('c.csv', '!')"))

    asked = calc.build(QUICK_CONTRACT)

    assert asked["pending"]["kind"] == "changes" and "did not keep both versions" in asked.said
    assert "c.csv" in asked.said and "a.csv" not in asked.said
    calc.clear("reject")
    calc.gee("resume")
    assert text_of(calc, "c.csv") == "c" * 12_000 + "!"
    offers = [item for envelope in calc.envelopes() for item in envelope["feedback"] if item["subject"] == "c.csv"]
    assert not any(item["original"] for item in offers)


def test_a_file_past_the_size_limit_is_never_said_to_be_kept(calc):
    with (calc.root / "tests/video.bin").open("wb") as file:
        file.truncate((100 << 20) + 1)

    answer = calc.worker(f"os.remove('tests/video.bin'); {FIX}").build(QUICK_CONTRACT + "  test_policy: open\n")

    assert "tests/video.bin" in answer["warnings"][0] and "original wasn't kept" in answer["warnings"][0]
    assert calc.clear("restore")["paths"] == []


@pytest.mark.parametrize("place", ["environment", ".env"])
def test_a_variable_that_holds_a_name_of_the_projects_rewrites_no_path(world, place):
    world.setup({"shop_service/calc.py": CALC["calc.py"], ".gitignore": ".env\n"})
    variables = {"SONAR_PROJECT_KEY": "shop_service", "CACHE_KEY": "billing_rules"}
    if place == "environment":
        world.env |= variables
    else:
        world.write({".env": "".join(f"{name}={value}\n" for name, value in variables.items())})
    contract = QUICK_CONTRACT.replace("[calc.py, tests]", "[shop_service, billing_rules]")
    world.worker(f"write('billing_rules/new.py', 'x = 1'); os.chdir('shop_service'); {FIX}")

    answer = world.build(contract.replace("' calc.py", "' shop_service/calc.py"))

    assert answer.state == "COMPLETED"
    assert "billing_rules/new.py" in world.document(answer, "verification.md").read_text()
    assert not [path for path in world.document(answer, "").glob("*.md") if "REDACTED" in path.read_text()]
    world.commit().clear("check", "--base", "HEAD~1")


@pytest.mark.slow
def test_long_lists_say_how_much_they_leave_out(calc):
    many = "[write(f'{folder}/{n}.txt', str(n)) for n in range(250)]"
    blocked = calc.worker(f"folder = 'tests'; {many}; folder = 'stray'; {many}; {FIX}").build(
        QUICK_CONTRACT + "  retry: {max_successors: 0}\n"
    )
    assert "and 247 more" in blocked.said
    report = calc.document(blocked, "verification.md").read_text()
    assert "301 more files are left out" in report and report.count("is out of scope") <= 60
    assert len(calc.screen("status").splitlines()) < 30

    shutil.rmtree(calc.root / "stray")
    assert calc.clear("verify").state == "COMPLETED"
    assert "51 more files are left out" in calc.document(blocked, "verification.md").read_text()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses names that are not UTF-8")
def test_a_name_that_is_not_utf_8_is_like_any_other(world):
    inside, outside, removed = map(os.fsdecode, (b"src/caf\xe9.txt", b"men\xfa.txt", b"src/\xe9t\xe9.txt"))
    world.setup(CALC | {inside: "old", outside: "old"}).commit().write({removed: "mine"})
    world.worker(f"write({inside!r}, 'new'); os.remove({removed!r}); {FIX}")

    answer = world.build(QUICK_CONTRACT.replace("calc.py, tests", "calc.py, src"))

    assert answer.state == "COMPLETED" and "Changed since" not in str(world.clear("status"))
    world.commit().clear("check", "--base", "HEAD~1")
    assert r"men\xfa.txt" in str(world.commit({outside: "new"}).gee("check", "--base", "HEAD~2")).replace("\\\\", "\\")
    assert world.gee("check", "--base", "HEAD~2").exit == 1
    world.write({inside: "newer"})
    assert "Changed since" in str(world.clear("status"))
    for spelling in (removed, *world.clear("restore")["paths"]):
        world.clear("restore", "--path", spelling)
        assert text_of(world, removed) == "mine"
        (world.root / removed).unlink()
