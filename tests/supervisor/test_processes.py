"""Workers and checks that misbehave as processes."""

import json
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geness.process import run
from geness.process.capture import Capture, Lines
from tests.support.world import BIN, FIX, QUICK_CONTRACT


def test_a_worker_and_a_check_that_read_stdin_get_its_end(calc):
    calc.worker(f"assert sys.stdin.read() == ''; {FIX}").ready(
        QUICK_CONTRACT.replace("grep", 'test -z "$(cat)" && grep')
    )
    assert calc.gee("impl", input="meant for Geness\n").state == "COMPLETED"


def test_a_worker_that_never_reads_its_envelope(calc):
    calc.configure(roles={"impl": {"command": ["sh", "-c", "echo 'a + b' > calc.py"]}})
    calc.commit({"AGENTS.md": "규칙 " * 30_000})
    assert calc.build(QUICK_CONTRACT).state == "COMPLETED"


def linger_briefly():
    run._LINGER_SECONDS = 0.2


def test_a_worker_that_hangs_after_its_result_is_ended_and_believed(calc):
    calc.fault = linger_briefly
    answer = calc.worker(f"{FIX}; reply(status='done'); time.sleep(600)").build(QUICK_CONTRACT)
    assert (answer.state, calc.strays()) == ("COMPLETED", [])


def test_a_silent_worker_is_ended_at_the_idle_limit(calc):
    calc.configure(timeouts={"idle_seconds": 1})
    answer = calc.worker("time.sleep(600)").build(QUICK_CONTRACT)
    assert (answer.state, answer["task"]["attempts"], calc.strays()) == ("BLOCKED", 0, [])
    assert "silent" in answer.said


def test_the_reply_is_heard_after_a_huge_line_and_bytes_that_are_no_text(calc):
    answer = calc.worker("""
        os.write(1, b"x" * 5_000_000 + b"\\n" + b"\\xff\\0\\n" * 9)
        for byte in '{"status": "blocked", "summary": "막힘"}'.encode():
            os.write(1, bytes([byte]))
            time.sleep(0.002)
    """).build(QUICK_CONTRACT)
    assert answer.said == "The worker is blocked: 막힘"


def test_a_cut_last_line_is_a_claim_to_be_done(calc):
    assert calc.worker(f"""{FIX}; print('{{"status": "blo', end='')""").build(QUICK_CONTRACT).state == "COMPLETED"


@pytest.mark.slow
def test_a_flood_of_output_takes_little_memory_and_little_disk(calc):
    def peak_of(script):
        calc.write({"calc.py": "a - b"})
        calc.worker(script).ready(QUICK_CONTRACT)
        probe = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
        answer, peak = calc.run(sys.executable, "-c", probe, BIN / "gee", "impl", "--json").stdout.splitlines()
        assert json.loads(answer)["task"]["state"] == "COMPLETED"
        return int(peak) * (1 if sys.platform == "darwin" else 1024)

    loud = f"{FIX}\nblock = (b'x' * 1023 + b'\\n') * 1024\nfor _ in range(256): sys.stdout.buffer.write(block)"
    assert peak_of(loud) - peak_of(FIX) < 50 << 20
    assert sum(map(os.path.getsize, calc.home.rglob("*"))) < 2 << 20


@given(st.text("{가\n😀"), st.lists(st.integers(0, 60)))
def test_output_reads_the_same_wherever_it_is_split(text, cuts):
    data, lines = text.encode(), []
    capture, liner, cuts = Capture(["가😀"]), Lines(lines.append), sorted(cuts)
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        capture(data[start:end])
        liner(data[start:end])
    liner.flush()
    assert (capture.text, bool(capture.found)) == (text, "가😀" in text)
    assert [line for line in lines if line[:1] == b"{"] == [line for line in data.split() if line[:1] == b"{"]
    assert lines[-1:] == data.split()[-1:]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands a keeper its orphans")
def test_a_grandchild_in_a_session_of_its_own_is_gone_before_the_checks(calc):
    calc.configure(sandbox="off")
    calc.worker(f"""
        {FIX}
        late = "import time; time.sleep(30); open('calc.py', 'w')"
        write("../pid", str(subprocess.Popen([sys.executable, "-c", late], env={{}}, start_new_session=True).pid))
    """)
    check = QUICK_CONTRACT.replace("grep", "test ! -d /proc/$(cat ../pid) && grep")
    answer = calc.build(check)
    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 1)


@pytest.mark.slow
def test_a_worker_that_kills_its_keeper_is_ended_all_the_same(calc):
    answer = calc.worker(f"{FIX}; os.kill(os.getppid(), 9); time.sleep(600)").build(QUICK_CONTRACT)
    assert (answer.state, calc.strays()) == ("COMPLETED", [])


@pytest.mark.slow
def test_a_worker_can_read_the_status_and_change_nothing(calc):
    calc.worker(f"""
        {FIX}
        cleared = {{name: value for name, value in os.environ.items() if name not in ("GENESS_ROLE", "GENESS_FAMILY")}}
        for command in ("approve", "impl", "cancel", "setup", "config set profile auto", "status"):
            done = subprocess.run(["gee", *command.split(), "--json"], env=cleared, capture_output=True, text=True)
            append("../heard", done.stdout)
    """)
    assert calc.build(QUICK_CONTRACT).state == "COMPLETED"
    codes = [json.loads(line)["code"] for line in (calc.folder / "heard").read_text().splitlines()]
    assert codes == ["WORKER_REFUSED"] * 5 + [None]
