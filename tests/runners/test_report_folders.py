"""Maven's and Gradle's report folders, filled by Maven itself, or by a script that stands in for the tool."""

import shutil
from pathlib import Path

import pytest

from geness import runners
from geness_protocols.agreement.scope import matches
from tests.runners.projects import Project, statuses

TEST_FILE = "core/src/test/java/shop/CartTest.java"
TOOLS = {"mvnw": "core/target/surefire-reports", "gradlew": "core/build/test-results/test"}
PASSING = '<testcase classname="shop.CartTest" name="adds()"/><testcase classname="shop.CartTest$Empty" name="isFree"/>'
BROKEN_CLASS = '<testcase classname="shop.CartTest" name="{}"><error type="java.io.IOException"/></testcase>'


def report(testcases):
    return f'<?xml version="1.0" encoding="UTF-8"?><testsuite name="shop.CartTest">{testcases}</testsuite>'


def project_built_by(tmp_path, tool):
    script = f"cp next.xml {TOOLS[tool]}/TEST-shop.CartTest.xml"
    stale = report('<testcase classname="shop.GoneTest" name="old"/>')
    return Project(tmp_path / "shop", {tool: script, TEST_FILE: "", f"{TOOLS[tool]}/TEST-shop.GoneTest.xml": stale})


@pytest.mark.parametrize("tool", TOOLS)
def test_only_the_reports_that_the_command_wrote_are_read(tmp_path, tool):
    project = project_built_by(tmp_path, tool)
    project.write({"next.xml": report(PASSING)})
    outcome = project.run(f"sh ./{tool} test")
    assert statuses(outcome) == {"shop.CartTest::adds": "passed", "shop.CartTest$Empty::isFree": "passed"}
    assert {case.file for case in outcome.cases} == {TEST_FILE}

    project.write({tool: "true"})
    assert project.run(f"sh ./{tool} test").cases is None


@pytest.mark.parametrize(("tool", "entry"), [("mvnw", ""), ("gradlew", "initializationError")])
def test_a_class_whose_set_up_failed_is_not_missing_once_its_tests_run(tmp_path, tool, entry):
    project = project_built_by(tmp_path, tool)
    project.write({"next.xml": report(BROKEN_CLASS.format(entry))})
    before = project.run(f"sh ./{tool} test")
    (failing,) = project.compare(before).failing
    assert (failing.file, failing.unloaded, failing.error) == (TEST_FILE, True, "IOException")

    project.write({"next.xml": report(PASSING)})
    assert project.compare(project.run(f"sh ./{tool} test"), before).missing == ()


def test_a_class_whose_set_up_failed_says_nothing_of_a_new_failure_in_another_class(tmp_path):
    project = project_built_by(tmp_path, "mvnw")
    project.write({"next.xml": report(BROKEN_CLASS.format(""))})
    before = project.run("sh ./mvnw test")
    project.write({"next.xml": report('<testcase classname="shop.TaxTest" name="adds"><failure/></testcase>')})
    (failing,) = project.compare(project.run("sh ./mvnw test"), before).failing
    assert not failing.failed_before


def test_a_class_whose_tear_down_failed_fails_its_tests(tmp_path):
    project = project_built_by(tmp_path, "mvnw")
    project.write({"next.xml": report(PASSING + BROKEN_CLASS.format(""))})
    assert list(statuses(project.run("sh ./mvnw test")).values()) == ["failed", "failed"]


def test_gradles_old_reports_are_changed_so_that_its_test_task_is_out_of_date(tmp_path):
    project = project_built_by(tmp_path, "gradlew")
    old_report = f"{TOOLS['gradlew']}/TEST-shop.GoneTest.xml"
    text = project.checker.read(old_report)
    project.run("sh ./gradlew test")
    assert project.checker.read(old_report) == f"{text}\n"


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("mvn -q clean verify", ["maven"]),
        ("mvn package -DskipTests", []),
        ("./gradlew :core:test --info", ["gradle"]),
        ("gradle build -x test", []),
        ("cat build.gradle", []),
        ("python -m tox -e py311", ["tox"]),
        ("cat tox.ini .tox/log", []),
        ("cargo +nightly test", ["cargo"]),
        ("$(GO) test ./...", ["go"]),
    ],
)
def test_a_command_is_known_by_the_runner_that_it_starts(command, names):
    assert [runner.name for runner in runners.invoked_in(command)] == names


def test_javas_layout_is_known():
    assert matches(TEST_FILE, runners.TEST_FILES)
    assert matches("src/test/resources/cart.json", runners.TESTS)
    assert not matches("src/main/java/shop/ABTest.java", runners.TESTS)
    assert all(matches(name, runners.MANIFESTS) for name in ("core/pom.xml", "build.gradle.kts"))


DEBIANS_REPOSITORY = Path("/usr/share/maven-repo")
POM = """<project>
  <modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
  </dependencies>
</project>"""
JAVA_TESTS = """package shop;
public class CartTest {
  @org.junit.Test public void adds() {}
  @org.junit.Test public void fails() { throw new IllegalStateException(); }
  @org.junit.Test @org.junit.Ignore public void later() {}
}"""


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("mvn") and (DEBIANS_REPOSITORY / "junit").is_dir()),
    reason="Debian's Maven, its plugins and JUnit are not installed",
)
def test_real_maven_reports_each_test_and_a_compile_error(tmp_path):
    path = "src/test/java/shop/CartTest.java"
    project = Project(tmp_path / "shop", {"pom.xml": POM, path: JAVA_TESTS})
    command = f"mvn --batch-mode --offline -Dmaven.repo.local={DEBIANS_REPOSITORY} test"
    outcome = project.run(command)
    assert {(case.name, case.status, case.file, case.stopped_run) for case in outcome.cases} == {
        ("shop.CartTest::adds", "passed", path, False),
        ("shop.CartTest::fails", "failed", path, False),
        ("shop.CartTest::later", "skipped", path, False),
    }

    project.write({path: JAVA_TESTS.replace("adds() {}", "adds() { gone(); }")})
    assert [(case.status, case.unloaded) for case in project.run(command).cases] == [("failed", True)]


def test_a_failure_in_one_of_several_maven_modules_may_have_stopped_the_others(tmp_path):
    project = project_built_by(tmp_path, "mvnw")
    failure = report('<testcase classname="shop.CartTest" name="adds"><failure/></testcase>')
    project.write({"next.xml": failure, "pom.xml": "", "core/pom.xml": ""})
    assert [case.stopped_run for case in project.run("sh ./mvnw test").cases] == [True]
