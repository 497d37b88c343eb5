"""Checks that open a page in a real browser."""

import shutil
from pathlib import Path

import pytest

from geness.problem import EffectBlocked
from geness.proof.running import browser
from geness_protocols.agreement.contract import Page
from tests.verification.contracts import SUPPORTED, contract, criterion, reason, report_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "web"
CHROMIUM = shutil.which("chromium")
needs_a_browser = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture
def shop(world):
    (world.folder / "bin" / "chromium").symlink_to(CHROMIUM)
    shutil.copytree(EXAMPLE, world.root, dirs_exist_ok=True)
    world.commit().clear("setup", "--yes")
    return world


@pytest.mark.slow
@needs_a_browser
def test_the_report_and_the_reviewer_get_the_page_before_and_after(shop):
    shop.configure(roles={"impl": {"command": ["python3", "scripted_worker.py"]}})
    shop.player(
        "verify",
        f"assert all(map(os.path.isfile, envelope['artifacts']))\nreply({SUPPORTED}, findings=[], probes=[])",
    )
    done = shop.approve(shop.gee("do", "--from", "contract.md"))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1), done

    names = [f"artifacts/AC-001/{side}/page.png" for side in ("before", "after")]
    before, after = (shop.document(done, name).read_bytes() for name in names)
    assert before != after and before[:4] == after[:4] == b"\x89PNG"
    assert f"| ![before]({names[0]}) | ![after]({names[1]}) |" in report_of(shop, done)
    assert all(name in shop.envelopes("verify")[0]["prompt"] for name in names)
    shop.commit().clear("check")


@pytest.mark.slow
@needs_a_browser
def test_a_page_that_shows_the_text_and_has_an_error_fails(shop):
    shop.worker("append('page.html', '<p>Gift wrap</p><script>wrap.open()</script>')")
    wrapping = criterion(None, acting={"page": {"path": "/", "contains": "Gift wrap"}})
    held = shop.build(contract(wrapping, allowed_scope=["page.html"], retry={"max_successors": 0}))
    assert held.state == "BLOCKED" and "uncaught error: wrap is not defined" in reason(held)


def test_with_no_browser_the_error_says_what_to_install(tmp_path, monkeypatch):
    page = Page(path="/", contains="Hello")
    monkeypatch.setattr(browser.shutil, "which", lambda name: None)
    with pytest.raises(EffectBlocked) as blocked:
        browser.command_for(page, tmp_path)
    assert "apt install chromium" in blocked.value.action

    monkeypatch.setattr(browser.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(EffectBlocked) as blocked:
        browser.command_for(page, tmp_path)
    assert "geness[browser]" in blocked.value.reason
