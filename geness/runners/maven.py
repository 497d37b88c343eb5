"""Maven, with its Surefire and Failsafe plugins."""

from geness.runners.base import Runner
from geness.runners.formats.report_folders import JVM_TEST_FILES, FolderReport


class MavenReport(FolderReport):
    report_glob = "target/*-reports/TEST-*.xml"
    compile_error = r"^\[ERROR\] COMPILATION ERROR"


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
