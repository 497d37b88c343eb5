"""tox, which runs pytest or unittest and hides from them every variable that it isn't told to pass on."""

from contextlib import suppress
from typing import Any

from geness.runners.base import Report, Runner, append_option
from geness.runners.cases import MALFORMED
from geness.runners.formats.ini import parse_ini

_INVOKED_BY = r"(?<![\w.-])tox(?![\w./-])"
_PASSED_VARIABLES = ("GENESS_*", "PYTEST_ADDOPTS", "PYTHONPATH", "PYTHONPYCACHEPREFIX")
_SPELLINGS = ("pass_env", "passenv")


class ToxReport(Report):
    """Makes tox pass on the variables that ask the other runners for their reports."""

    def ask(self, environment: dict[str, str]) -> None:
        for setting in self._pass_env_settings():
            append_option(environment, "TOX_OVERRIDE", f"{setting}+={','.join(_PASSED_VARIABLES)}", separator=";")
        # This is how tox 3 is told.
        append_option(environment, "TOX_TESTENV_PASSENV", " ".join(_PASSED_VARIABLES))

    def _pass_env_settings(self) -> list[str]:
        """Names each list of passed variables. An environment with a list of its own ignores the shared one."""
        import tomllib

        ini_texts = [self.project.read("tox.ini"), self.project.read("setup.cfg")]
        key_by_section = {"testenv": "pass_env", "env_run_base": "pass_env", "tool.tox.env_run_base": "pass_env"}
        with suppress(*MALFORMED):
            key_by_section |= _keys_in_toml(tomllib.loads(self.project.read("tox.toml")), prefix="")
        with suppress(*MALFORMED):
            table = tomllib.loads(self.project.read("pyproject.toml"))["tool"]["tox"]
            ini_texts.append(str(table.get("legacy_tox_ini", "")))
            key_by_section |= _keys_in_toml(table, prefix="tool.tox.")
        for text in ini_texts:
            key_by_section |= _keys_in_ini(text)
        return [f"{section}.{key}" for section, key in key_by_section.items()]


def _keys_in_toml(table: dict[str, Any], prefix: str) -> dict[str, str]:
    sections = {"env_run_base": table.get("env_run_base", {})}
    for name, settings in table.get("env", {}).items():
        sections[f"env.{name}"] = settings
    keys = {}
    for section, settings in sections.items():
        for key in _SPELLINGS:
            if key in settings:
                keys[prefix + section] = key
    return keys


def _keys_in_ini(text: str) -> dict[str, str]:
    keys = {}
    for section, settings in parse_ini(text).items():
        for key in _SPELLINGS:
            if section.startswith("testenv") and key in settings:
                keys[section] = key
    return keys


RUNNER = Runner(
    name="tox",
    invoked_by=_INVOKED_BY,
    report=ToxReport,
    command_files=("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml"),
    absent=r"^\S+: No module named tox$",
    sections={"pyproject.toml": ("tool.tox",), "tox.toml": ("*",), "tox.ini": ("tox", "testenv*.commands*")},
    sections_used_by=_INVOKED_BY,
    caches=(".tox/",),
)
