"""Gradle."""

import re

from geness.runners.base import Runner, append_option
from geness.runners.formats.report_folders import JVM_TEST_FILES, FolderReport


class GradleReport(FolderReport):
    report_glob = "build/test-results/*/TEST-*.xml"
    compile_error = r"Execution failed for task '\S*:compile\w+'"

    def ask(self, environment: dict[str, str]) -> None:
        """Gradle skips a test task whose inputs and reports are unchanged, so each old report gets a blank line."""
        project_folder = self.project.folder.resolve()
        for file in self.report_files():
            if file.is_file() and not file.is_symlink() and file.resolve().is_relative_to(project_folder):
                with file.open("ab") as report:
                    report.write(b"\n")
        # The build cache would restore an earlier report, and run no test.
        append_option(environment, "GRADLE_OPTS", "-Dorg.gradle.caching=false -Dorg.gradle.continue=true")
        super().ask(environment)

    def may_have_stopped(self, output: str) -> bool:
        """Gradle goes on with other modules, but not with a task that depends on the one that failed."""
        scripts = self.project.named("build.gradle") + self.project.named("build.gradle.kts")
        settings = "\n".join([self.command, *map(self.project.read, scripts)])
        return re.search(r"fail-?fast|--no-continue|dependsOn\b.*test", settings, re.I) is not None


RUNNER = Runner(
    name="gradle",
    invoked_by=r"\bgradlew?(?= )(?!.* -x test\b).*[ :](test\w*|check|build|\w+Test)\b",
    report=GradleReport,
    tests=JVM_TEST_FILES,
    manifests={
        "build.gradle": ("gradle.lockfile",),
        "build.gradle.kts": (),
        "settings.gradle": (),
        "settings.gradle.kts": (),
        "libs.versions.toml": (),
    },
    caches=(".gradle/",),
    # The rest of `.gradle` holds the user's settings and start-up scripts, which stay read-only.
    tool_caches=(
        ".gradle/caches",
        ".gradle/wrapper",
        ".gradle/jdks",
        ".gradle/native",
        ".gradle/daemon",
        ".gradle/workers",
        ".gradle/notifications",
        ".gradle/.tmp",
    ),
    home_variables={"GRADLE_USER_HOME": ".gradle"},
)
