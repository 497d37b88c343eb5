"""What the redactor takes for a secret, and what it leaves alone."""

import os

import pytest

from geness.process.secrets import MARK, Redactor

RANDOM = "Zq7xW4vB9kLm2Rt8"
TOKEN = "gh" + "p_" + "Ab3d" * 8


@pytest.fixture(autouse=True)
def empty_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})


def project(root, dotenv, *files):
    (root / ".env").write_text(dotenv)
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return Redactor.of(root)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        (f"export  API_KEY = '{RANDOM}' # the key", RANDOM),
        (f'  API_KEY="{RANDOM} #1"', f"{RANDOM} #1"),
        (f'API_KEY="first line\n{RANDOM}"', f"first line\n{RANDOM}"),
        (f'API_KEY="{RANDOM}\\"x"', f'{RANDOM}"x'),
        (f"OTHER=x\nAPI_KEY={RANDOM}${{OTHER}}", f"{RANDOM}${{OTHER}}"),
        (f"\ufeffAPI_KEY={RANDOM}\r\n", RANDOM),
        (f"API_KEY={RANDOM}\nAPI_KEY=replaced", RANDOM),
    ],
)
def test_a_dotenv_value_is_read_whole(tmp_path, line, value):
    assert project(tmp_path, line).text(f"<{value}>") == f"<{MARK}>"


def test_a_broken_dotenv_line_prints_nothing_and_hides_no_other(tmp_path, capsys, caplog):
    redactor = project(tmp_path, f"this is no assignment\nEMPTY\nAPI_KEY={RANDOM}\n")
    assert redactor.text(RANDOM) == MARK
    assert capsys.readouterr() == ("", "")
    assert not caplog.records


@pytest.mark.parametrize("file", ["shop_service/app.py", "src/shop_service/app.py", "src/shop_service.py"])
@pytest.mark.parametrize("line", ["SONAR_PROJECT_KEY=shop_service", "DB=postgres://app:shop_service@db/app"])
def test_the_name_of_a_file_or_folder_is_no_secret(tmp_path, file, line):
    redactor = project(tmp_path, f"{line}\nAPI_KEY={RANDOM}", file)
    assert redactor.text(f"{file} {RANDOM}") == f"{file} {MARK}"


def test_the_name_of_the_project_is_no_secret(tmp_path):
    root = tmp_path / "shop_service"
    root.mkdir()
    assert project(root, "POSTGRES_PASSWORD=shop_service").text("shop_service") == "shop_service"


@pytest.mark.parametrize("file", ["app.py", "node_modules/shop_service/index.js", "my_shop_service.py"])
def test_a_name_that_the_project_does_not_use_is_a_secret(tmp_path, file):
    assert project(tmp_path, "POSTGRES_PASSWORD=shop_service", file).text("shop_service") == MARK


def test_a_random_value_is_a_secret_even_if_a_file_is_named_after_it(tmp_path):
    assert project(tmp_path, f"API_KEY={RANDOM}", f"{RANDOM}.json").text(RANDOM) == MARK


def test_values_in_the_given_paths_are_left_alone_but_known_shapes_are_not():
    original = Redactor({"A_KEY": "shop_service", "B_KEY": RANDOM, "C_KEY": TOKEN})
    relaxed = original.ignoring(iter(["src/shop_service/**", f"keys/{TOKEN}"]))
    assert relaxed.text(f"shop_service {RANDOM} {TOKEN}") == f"shop_service {MARK} {MARK}"
    assert original.text("shop_service") == MARK


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("nothing\nhere", None),
        (RANDOM, 1),
        (f"a\r\nb\r\n{TOKEN}\r\n{RANDOM}", 3),
        (f"a\n{RANDOM}\n{TOKEN}", 2),
        ("a\n-----BEGIN " + "PRIVATE KEY-----\nabc\n", 2),
    ],
)
def test_the_first_line_with_a_secret_is_found(text, line):
    assert Redactor({"A_KEY": RANDOM}).first_secret_line(text) == line


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("MYSQL_PWD", "correct-horse", "correct-horse"),
        ("SHOP", f"{RANDOM}/{RANDOM}+x==", f"{RANDOM}/{RANDOM}+x=="),
        ("SIGNING", "9f86d081884c7d659a2feaa0c55ad015", "9f86d081884c7d659a2feaa0c55ad015"),
        ("REMOTE", f"https://{'a1' * 20}@example.test/shop.git", "a1" * 20),
        ("WEBHOOK", f"https://example.test/services/T01/{RANDOM}", RANDOM),
        ("OPTIONS", f"--verbose --login {RANDOM}", RANDOM),
    ],
)
def test_a_secret_is_known_whatever_its_variables_name(name, value, secret):
    assert Redactor({name: value}).text(f"<{secret}>") == f"<{MARK}>"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", f"/builds/{RANDOM}/shop"),
        ("PATH", "/nix/store/0c5ad9f86d0q81884c7d659a2feaa0c5-python3-3.12.4/bin:/usr/bin"),
        ("CFLAGS", "-O2 -I/nix/store/0c5ad9f86d0q81884c7d659a2feaa0c5-zlib/include"),
        ("BASE", "8af996b0498bd3c7838add4c9b485cd7c06ac814"),
        ("RELEASE", "v2.14.0-rc.1+build.20260105-g8af996b"),
        ("PYTHON_SHA256", "9f86d081884c7d659a2feaa0c55ad015" * 2),
        ("IMAGE", "shop@sha256:" + "9f86d081884c7d659a2feaa0c55ad015" * 2),
        ("SESSION", "123e4567-e89b-12d3-a456-426614174000"),
        ("DJANGO_SETTINGS_MODULE", "shop.settings.LocalDevelopmentSettings"),
        ("TARGET", "x86_64-unknown-linux-gnu"),
        ("DATABASE_URL", "postgres://shop_reporting_read_only@localhost/shop_development"),
    ],
)
def test_paths_versions_and_ids_are_no_secrets(name, value):
    assert Redactor({name: value}).output(value) == value


def test_the_ends_of_a_shortened_secret_are_redacted():
    secret = f"{RANDOM}-middle-{RANDOM[::-1]}"
    redactor = Redactor({"A_KEY": secret, "B_KEY": "testing-password"})
    assert redactor.text(f"assert '{secret[:12]}...{secret[-13:]}' == ''") == f"assert '{MARK}...{MARK}' == ''"
    assert redactor.text(f"{secret[:7]}… and {secret[:20]}!") == f"{MARK}… and {MARK}!"
    assert redactor.text("testing a password...") == "testing a password..."


def test_a_token_as_the_user_of_a_url_is_redacted_in_output():
    assert Redactor({}).output(f"https://{RANDOM}{RANDOM}@host ssh://git@host") == f"https://{MARK}@host ssh://git@host"


@pytest.mark.parametrize(("folder", "is_read"), [("apps/web", True), ("tests", False), ("node_modules/shop", False)])
def test_the_dotenv_file_of_a_part_of_the_project_is_read(tmp_path, folder, is_read):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / ".env").write_text(f"API_KEY={RANDOM}")
    assert (Redactor.of(tmp_path).text(RANDOM) == MARK) == is_read
