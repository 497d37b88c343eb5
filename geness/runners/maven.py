"""Maven, with its Surefire and Failsafe plugins."""

import re

from geness.runners.base import Runner, append_option
from geness.runners.formats.report_folders import JVM_TEST_FILES, FolderReport


class MavenReport(FolderReport):
    report_glob = "target/*-reports/TEST-*.xml"
    compile_error = r"^\[ERROR\] COMPILATION ERROR"

    def ask(self, environment: dict[str, str]) -> None:
        # Maven reads this since version 3.9. It still skips the modules that depend on one that failed.
        append_option(environment, "MAVEN_ARGS", "--fail-at-end")
        super().ask(environment)

    def may_have_stopped(self, output: str) -> bool:
        manifests = self.project.named("pom.xml")
        settings = "\n".join([self.command, *map(self.project.read, manifests)])
        # Failsafe's tests run in a later phase than Surefire's, and so may a second execution of Surefire.
        if re.search(r"failsafe|skipAfterFailureCount|<goal>test</goal>", settings):
            return True
        built_every_module = "Reactor Summary" in output and " SKIPPED" not in output
        return len(manifests) > 1 and not built_every_module


RUNNER = Runner(
    name="maven",
    invoked_by=r"\bmvn[wd]?\b(?!.*-D(skipTests|maven\.test\.skip)(?!=false)).*[ :](test|verify|package|install)\b",
    report=MavenReport,
    absent=r"Cannot access \S+ \(\S+\) in offline mode",
    tests=JVM_TEST_FILES,
    config=(".mvn/maven.config", ".mvn/jvm.config", "junit-platform.properties"),
    hooks=(".mvn/extensions.xml",),
    manifests={"pom.xml": ()},
    caches=("/target/",),
    tool_caches=(".m2/repository", ".m2/wrapper"),
    home_variables={"MAVEN_USER_HOME": ".m2"},
)
