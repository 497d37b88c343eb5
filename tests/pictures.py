"""Renders the README's pictures from a real run in a terminal, with a scripted worker: `make pictures`."""

import io
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.support.tmux import Tmux
from tests.support.world import World

PICTURES = Path(__file__).parents[1] / "docs/pictures"
DEMO = Path(__file__).parents[1] / "templates/geness_templates/demo"
# Rich's own template loads a font from the web.
SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>.{unique_id}-matrix, .{unique_id}-title {{ font: {char_height}px monospace; white-space: pre }} {styles}</style>
<defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""
QUESTION = "Approve this contract? [y/N]"
DRAFTER = """
criterion = dict(
    outcome="An expired coupon leaves the total unchanged", required=True, kind="behavior", baseline="fails",
    command="python -m unittest discover -s tests", output_contains=None, acting_command="python shop.py OLD10",
    acting_output_contains="100.00", acting_procedure=None, service_start=None, service_ready=None,
    manual_procedure=None, artifacts=[], source_refs=[],
)
reply(
    goal="Expired coupons are refused at checkout", non_goals=[], constraints=["A coupon is valid on its last day"],
    relevant_paths=["shop.py"], criteria=[criterion], allowed_scope=["shop.py", "tests"], forbidden_scope=[],
    test_policy="frozen", editable_tests=[], prepare=None, network=False,
)
"""


def shop(folder):
    """The demo's project, with the demo's worker."""
    world = World(folder)
    world.setup({name: (DEMO / f"{name}.txt").read_text() for name in ("shop.py", "tests/test_shop.py")}).commit()
    world.configure(roles={"impl": {"command": ["python", str(DEMO / "worker.py.txt")]}}, strength={})
    return world.player("contract", DRAFTER)


def save(name, title, screen):
    console = Console(record=True, width=80, file=io.StringIO())
    console.print(Text.from_ansi(screen.strip("\n")))
    PICTURES.mkdir(exist_ok=True)
    console.save_svg(str(PICTURES / f"{name}.svg"), title=title, theme=MONOKAI, unique_id=name, code_format=SVG)


def gate():
    command = "gee demo --gate"
    with (
        tempfile.TemporaryDirectory() as folder,
        Tmux(World(Path(folder)), f"{command}; sleep 60", lines=100) as terminal,
    ):
        terminal.wait_for("gee gate on")
        save("gate", command, terminal.screen(colours=True).partition("In a project of your own")[0])


def task():
    command = 'gee do "refuse expired coupons"'
    with (
        tempfile.TemporaryDirectory() as folder,
        Tmux(shop(Path(folder)), f"{command}; sleep 60", lines=100) as terminal,
    ):
        terminal.wait_for(QUESTION)
        save("approval", command, terminal.screen(colours=True))
        terminal.press("y", "Enter")
        terminal.wait_for("git commit")
        save("result", command, terminal.screen(colours=True).partition(f"{QUESTION} y")[2])


if __name__ == "__main__":
    gate()
    task()
