"""Node's own test runner, and the files that JavaScript projects have in common."""

import re

from geness.runners.base import (
    NODE_SCRIPTS,
    REPORTERS,
    Invocation,
    Runner,
    add_node_option,
    copy_for_node,
    load_in_node,
)
from geness.runners.cases import Case
from geness.runners.formats.records import RecordedReport

SCRIPT_ENDINGS = "{js,jsx,mjs,cjs,ts,tsx,mts,cts}"

_REFUSAL = re.compile(
    r"must match the number of specified '--test-reporter-destination'|"
    r"--test-reporter\S* is not allowed in NODE_OPTIONS"
)


def is_script_refused(output: str) -> bool:
    """Whether Node's permission model kept it from loading one of Geness's scripts."""
    return re.search(f"resource: '.*/{NODE_SCRIPTS}/", output) is not None


def accepts_scripts(environment: dict[str, str]) -> bool:
    """Whether the reports still load their scripts into Node, which they stop doing once it has refused one."""
    return f"{NODE_SCRIPTS}/jest_preload.cjs" in environment.get("NODE_OPTIONS", "")


class NodeReport(RecordedReport):
    """Adds Geness's reporter through NODE_OPTIONS."""

    variable = "GENESS_NODE_REPORT"

    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        reporter = copy_for_node(REPORTERS / "node.mjs", self.scratch).as_uri()
        destination = "--test-reporter-destination=stdout"
        # Node pairs each reporter with a destination. The second form is for a command that names only a reporter.
        self._options_to_try = [
            f'--test-reporter="{reporter}?echo" {destination}',
            f'--test-reporter="{reporter}" {destination} {destination}',
        ]

    def ask(self, environment: dict[str, str]) -> None:
        super().ask(environment)
        if self._options_to_try:
            add_node_option(self._options_to_try[0], environment)
        self.restore_if_overwritten("NODE_OPTIONS", ["node"], environment)
        if re.search(r"\bturbo\b", self.command):
            load_in_node(REPORTERS / "turbo_preload.cjs", self.scratch, environment)
        if re.search(r"\bpnpm\b", self.command):  # This is how pnpm 10 is told. npm warns of the name.
            environment["npm_config_bail"] = "false"

    def ask_differently(self, output: str) -> bool:
        if not self._options_to_try or not _REFUSAL.search(output):
            return False
        del self._options_to_try[0]
        return True

    def read(self, output: str) -> list[Case] | None:
        cases = super().read(output)
        if cases is None:
            return None
        return [self._with_scripts_as_tests(case) for case in cases]

    def _with_scripts_as_tests(self, case: Case) -> Case:
        """Node reports a file as a whole if none of its tests ran. A plain script has none, and is itself the test."""
        if case.unloaded and case.file and "node:test" not in self.project.read(case.file):
            return case._replace(unloaded=False)
        return case


class PreloadedReport(RecordedReport):
    """A report from a runner that has no variable for options, so that Node has to load `script` ahead of it."""

    script: str
    _asks = True

    def ask(self, environment: dict[str, str]) -> None:
        super().ask(environment)
        if self._asks:
            load_in_node(REPORTERS / self.script, self.scratch, environment)

    def ask_differently(self, output: str) -> bool:
        reporter_gave_up = f"{self.variable} cannot be written" in output
        if not self._asks or not (reporter_gave_up or is_script_refused(output)):
            return False
        self._asks = False
        return True


RUNNER = Runner(
    name="node",
    invoked_by=r"\b(node|tsx)\b.*\s--test\b",
    report=NodeReport,
    always_asked=True,
    replaces_junit=True,
    absent=r"^npm (error|ERR!) code ENOTCACHED",
    tests=(
        f"*.{{test,spec}}.{SCRIPT_ENDINGS}",
        f"*{{-,_}}test.{SCRIPT_ENDINGS}",
        f"test{{,-*}}.{SCRIPT_ENDINGS}",
        "*.snapshot",
    ),
    config=("node.config.json",),
    sections={"package.json": ("scripts.*install", "c8", "nyc")},
    hooks=(".npmrc", ".yarnrc", ".pnpmfile.cjs"),
    packages=("node", "npm", "npx", "sh", "tsx"),
    manifests={"package.json": ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")},
    caches=(
        "node_modules/",
        ".pnpm-store/",
        ".nyc_output/",
        ".turbo/",
        ".nx/",
        ".eslintcache",
        "*.tsbuildinfo",
        "/coverage/",
    ),
    tool_caches=(
        ".npm",
        ".yarn",
        ".bun/install/cache",
        ".local/share/pnpm",
        ".local/state/pnpm",
        "Library/pnpm",
    ),
    home_variables={
        "npm_config_cache": ".npm",
        "NPM_CONFIG_CACHE": ".npm",
        "PNPM_HOME": ".local/share/pnpm",
        "BUN_INSTALL": ".bun",
        "YARN_CACHE_FOLDER": ".cache/yarn",
        "COREPACK_HOME": ".cache/node/corepack",
    },
    env={
        "TURBO_FORCE": "true",
        # In its strict mode, Turborepo would hide from the tests the variables that ask for their report.
        "TURBO_ENV_MODE": "loose",
        "NX_SKIP_NX_CACHE": "true",
        "NX_DAEMON": "false",
        "pnpm_config_bail": "false",
        # pnpm would otherwise install before it runs a script, and rewrite the real `node_modules`.
        "pnpm_config_verify_deps_before_run": "false",
    },
    offline={"npm_config_offline": "true", "npm_config_update_notifier": "false"},
)
