"""Where the user's logins lie. Checks and workers can't read them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# `prepare` can read these, since it may fetch private packages and repositories.
_FOR_PACKAGES = """
    .ssh .netrc .git-credentials .config/git/credentials .cache/git/credential .git-credential-cache .config/gh
    .config/glab-cli .cargo/credentials .cargo/credentials.toml .gem/credentials .config/pypoetry/auth.toml
    .local/share/uv/credentials .config/composer/auth.json .composer/auth.json .m2/settings-security.xml
"""
_OTHERS = """
    .gnupg .password-store .local/share/keyrings .local/share/python_keyring Library/Keychains
    .aws .azure .config/gcloud .boto .s3cfg .oci .config/doctl .config/rclone .config/op .config/sops .vault-token
    .terraform.d/credentials.tfrc.json .terraformrc .pulumi/credentials.json .fly .config/.wrangler .databrickscfg
    .docker/config.json .config/containers/auth.json .kube .config/helm/registry
    .pgpass .pg_service.conf .my.cnf .mylogin.cnf .pypirc .config/hub .cache/huggingface/token
    .cache/huggingface/stored_tokens .kaggle
    .claude.json .claude.json.backup .claude/.credentials.json .claude/backups .codex/auth.json .codex/.credentials.json
    .gemini/oauth_creds.json .gemini/gemini-credentials.json .gemini/.env .qwen/oauth_creds.json .qwen/.env
    .local/share/opencode/auth.json .copilot/config.json .config/github-copilot
"""
# These are settings, which count as a login for packages only if they hold one.
_SETTINGS = """
    .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/auth.ini .config/pip/pip.conf .pip/pip.conf
    .config/uv/uv.toml .m2/settings.xml .gradle/gradle.properties .bundle/config .condarc
"""
_HOLDS_A_LOGIN = re.compile(
    rb"(?i)(?:_auth|token|password|secret|authident)\w*[\"' ]*[=:>][\"' ]*[^$\"' \r\n]|://[^\s/]+@"
)
# Each variable moves a folder or a file, whose usual place from the home folder is given.
_MOVING_VARIABLES = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_CACHE_HOME": ".cache",
    "CARGO_HOME": ".cargo",
    "GRADLE_USER_HOME": ".gradle",
    "GNUPGHOME": ".gnupg",
    "DOCKER_CONFIG": ".docker",
    "CLAUDE_CONFIG_DIR": ".claude",
    "CODEX_HOME": ".codex",
    "GH_CONFIG_DIR": ".config/gh",
    "CLOUDSDK_CONFIG": ".config/gcloud",
    "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws",
    "AZURE_CONFIG_DIR": ".azure",
    "HF_HOME": ".cache/huggingface",
    "KUBECONFIG": ".kube",
    "NETRC": ".netrc",
    "PGPASSFILE": ".pgpass",
    "NPM_CONFIG_USERCONFIG": ".npmrc",
    "npm_config_userconfig": ".npmrc",
}


def logins(root: Path, readable: Iterable[str] = (), *, for_prepare: bool = False) -> tuple[Path, ...]:
    """Returns the logins that exist, without the project's own files and those that the user has made `readable`."""
    found = _places(_OTHERS)
    if os.environ.get("CLAUDE_CONFIG_DIR"):
        found.append(Path(os.environ["CLAUDE_CONFIG_DIR"], ".claude.json"))
    if not for_prepare:
        found += _places(_FOR_PACKAGES)
        found += filter(_holds_a_login, _places(_SETTINGS))

    spared = [(Path.home() / os.path.expanduser(path)).resolve() for path in readable]
    # A repository of dotfiles has the home folder as its root, and the logins in it are still the user's.
    if not Path.home().resolve().is_relative_to(root.resolve()):
        spared.append(root.resolve())
    hidden = []
    for path in dict.fromkeys(found):
        hidden += _without(path, spared)
    return tuple(hidden)


def _without(path: Path, spared: list[Path]) -> list[Path]:
    """Returns what has to be hidden so that all of `path` is, except for the spared paths."""
    if not os.path.exists(path):
        return []
    real = path.resolve()
    if real.is_char_device() or any(real.is_relative_to(each) for each in spared):  # Some set a variable to /dev/null.
        return []
    if not real.is_dir() or not any(each.is_relative_to(real) for each in spared):
        return [path]
    hidden = []
    for entry in path.iterdir():
        if not entry.is_symlink():
            hidden += _without(entry, spared)
    return hidden


def _places(names: str) -> list[Path]:
    home = Path.home()
    moves = [(usual, os.environ[variable]) for variable, usual in _MOVING_VARIABLES.items() if variable in os.environ]
    places = []
    for name in names.split():
        places.append(home / name)
        for usual, value in moves:
            if f"{name}/".startswith(f"{usual}/"):
                chosen = filter(os.path.isabs, value.split(os.pathsep))
                places += [Path(folder + name.removeprefix(usual)) for folder in chosen]
    return places


def _holds_a_login(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and _HOLDS_A_LOGIN.search(path.read_bytes()) is not None
    return False
