"""The manual's links resolve, and its reference has everything that the product has."""

import json
import re
from pathlib import Path

from markdown_it import MarkdownIt
from typer.main import get_command

from geness.cli.app import build_app
from geness_protocols.config import ProjectConfig, UserConfig

REPOSITORY = Path(__file__).parents[1]


def anchors(page):
    """Returns the names that GitHub gives to the headings of a page."""
    tokens = MarkdownIt().parse(page.read_text())
    titles = [tokens[number + 1].content for number, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_and_anchor_resolves():
    patterns = ["*.md", "docs/*.md", "examples/*.md", "benchmarks/*.md", "host_plugins/**/*.md"]
    pages = [page for pattern in patterns for page in REPOSITORY.glob(pattern)]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^:)\s]+)\)", page.read_text())]

    assert links and [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def commands_and_flags(group):
    for name, command in getattr(group, "commands", {}).items():
        if not command.hidden:
            yield name
            yield from (flag for each in command.params for flag in getattr(each, "opts", ()) if flag.startswith("--"))
            yield from commands_and_flags(command)


def test_the_reference_names_every_command_flag_setting_and_key():
    names = {*commands_and_flags(get_command(build_app())), *UserConfig.model_fields, *ProjectConfig.model_fields}
    names |= set(json.loads((REPOSITORY / "schemas/answer.json").read_text())["properties"])

    words = set(re.findall(r"[\w-]+", (REPOSITORY / "docs/commands.md").read_text()))

    assert names - words == {"schema_version"}
