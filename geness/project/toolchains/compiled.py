"""Go, Rust and Java projects, whose one build tool also fetches dependencies and runs the tests."""

import os
from pathlib import Path

from geness.project.toolchains.base import Toolchain, first_file, is_installed, read_toml, table


def detect(root: Path) -> Toolchain | None:
    return _go(root) or _cargo(root) or _maven(root) or _gradle(root)


def local_test(root: Path, toolchain: Toolchain) -> str | None:
    if toolchain.test is None:
        return None
    program = toolchain.test.split()[0]
    if program.startswith("./") or is_installed(program):
        return toolchain.test
    return None


def _go(root: Path) -> Toolchain | None:
    if not (root / "go.mod").is_file():
        return None
    prepare = "go mod download" if (root / "go.sum").is_file() else None
    return Toolchain("go.mod", "Go", prepare, test="go test ./...", lint="go vet ./...")


def _cargo(root: Path) -> Toolchain | None:
    manifest = read_toml(root, "Cargo.toml")
    if "package" not in manifest and "workspace" not in manifest:
        return None
    members = " --workspace" if "workspace" in manifest else ""
    lints = {**table(manifest, "lints"), **table(manifest, "workspace", "lints")}
    lint = None
    if "clippy" in lints or first_file(root, "clippy.toml", ".clippy.toml"):
        lint = f"cargo clippy{members}"
    return Toolchain("Cargo.toml", "Rust", "cargo fetch", f"cargo test{members}", lint, f"cargo check{members}")


def _maven(root: Path) -> Toolchain | None:
    if not (root / "pom.xml").is_file():
        return None
    maven = _wrapper(root, "mvnw") or "mvn"
    return Toolchain("pom.xml", "Java", f"{maven} -B dependency:go-offline", test=f"{maven} -B test")


def _gradle(root: Path) -> Toolchain | None:
    manifest = first_file(root, "build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle")
    if manifest is None:
        return None
    gradle = _wrapper(root, "gradlew") or "gradle"
    return Toolchain(manifest, "Java or Kotlin", f"{gradle} testClasses", test=f"{gradle} test")


def _wrapper(root: Path, name: str) -> str | None:
    """Returns the command for the wrapper script with which a project pins its build tool."""
    if not (root / name).is_file():
        return None
    if os.access(root / name, os.X_OK):
        return f"./{name}"
    return f"sh {name}"
