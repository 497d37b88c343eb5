"""Finds the base and the labels of the event that started a GitHub workflow, and fetches the history since then."""

import base64
import json
import os
import re
import subprocess
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geness.problem import bad_input
from geness.tree import git
from geness_protocols.wording import tr

# The last depth is Git's number for the whole history.
_DEPTHS = (50, 1000, 2147483647)
_FETCHED_BASE = "refs/geness/base"
_QUEUED_PULL_REQUEST = re.compile(r"/pr-(\d+)-[0-9a-f]+$")
_API_SECONDS = 30


@dataclass(frozen=True)
class Event:
    """`payload` is the content of the file that GITHUB_EVENT_PATH names."""

    folder: Path
    payload: dict[str, Any]
    token: str = ""

    def base(self, given: str = "") -> str:
        """Returns the commit to compare with. Every commit since then is fetched, because any may hold a trailer."""
        candidates = [given] if given.strip("0") else self._bases()
        for name in candidates:
            commit = self._with_history(name)
            if commit:
                self._refuse_another_checkout()
                return commit
        raise bad_input(
            tr(
                "Git could not fetch {candidate} from origin, or it shares no commit with the checkout.",
                candidate=candidates[-1],
            ),
            tr("Give the job the permission `contents: read`, and check the input `base`."),
        )

    def _bases(self) -> list[str]:
        """Returns what the change may be compared with, the best first."""
        payload = self.payload
        if "pull_request" in payload:
            parents = self._parents_of_head()
            # GitHub merges into the base branch as it is now, which may be well past the event's `base.sha`.
            if parents[1:] == [payload["pull_request"]["head"]["sha"]]:
                return parents[:1]
            return [f"refs/heads/{payload['pull_request']['base']['ref']}"]
        if "merge_group" in payload:
            return [payload["merge_group"]["base_sha"]]
        # A scheduled run's payload names no repository, and a remote's HEAD is its default branch.
        name = payload.get("repository", {}).get("default_branch")
        default_branch = f"refs/heads/{name}" if name else "HEAD"
        before = payload.get("before", "")
        was_rebased = payload.get("forced") and payload.get("ref") != default_branch
        if before.strip("0") and not was_rebased:
            return [before, default_branch]
        return [default_branch]

    def _parents_of_head(self) -> list[str]:
        """Reads the commit itself, because Git hides the parents of a shallow clone's last commit."""
        header = (git.line(self.folder, "cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.M)

    def _with_history(self, name: str) -> str | None:
        """Returns the merge base of HEAD and something on the remote, and fetches no more than it takes to find it."""
        known = self._known(name)
        if known and self._has_history_since(known):
            return git.line(self.folder, "merge-base", known, "HEAD")
        is_shallow = git.line(self.folder, "rev-parse", "--is-shallow-repository") == "true"
        head = git.head(self.folder) or "HEAD"
        # `HEAD~3` names nothing on the remote, and is found once the history is deep enough.
        is_relative = re.fullmatch(r"HEAD([~^]\d*)+", name)
        wanted = [] if is_relative else [f"+{name.removeprefix('origin/')}:{_FETCHED_BASE}"]
        for depth in _DEPTHS:
            if not self._fetch(*([f"--depth={depth}", "origin", head] if is_shallow else ["origin"]), *wanted):
                return None
            fetched = git.commit_named(self.folder, name if is_relative else _FETCHED_BASE)
            if fetched and self._has_history_since(fetched):
                return git.line(self.folder, "merge-base", fetched, "HEAD")
        return None

    def _known(self, name: str) -> str | None:
        if name == "HEAD":
            return None
        return git.commit_named(self.folder, name.replace("refs/heads/", "refs/remotes/origin/", 1))

    def _has_history_since(self, commit: str) -> bool:
        """Whether the two meet, and no commit since then is one at which a shallow clone is cut off."""
        if git.line(self.folder, "merge-base", commit, "HEAD") is None:
            return False
        is_shallow = git.line(self.folder, "rev-parse", "--is-shallow-repository") == "true"
        return not (is_shallow and git.line(self.folder, "rev-list", "--max-parents=0", f"{commit}..HEAD"))

    def _fetch(self, *arguments: str) -> bool:
        """The token reaches Git through the environment, so it is in neither a file nor a command line."""
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
        key = f"http.{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/.extraheader"
        has_login = git.line(self.folder, "config", "--get-all", key)
        if self.token and not has_login:
            login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
            count = int(environment.get("GIT_CONFIG_COUNT", "0"))
            environment["GIT_CONFIG_COUNT"] = str(count + 1)
            environment[f"GIT_CONFIG_KEY_{count}"] = key
            environment[f"GIT_CONFIG_VALUE_{count}"] = f"AUTHORIZATION: basic {login}"
        argv = ["git", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *arguments]
        return subprocess.run(argv, cwd=self.folder, env=environment, stdin=subprocess.DEVNULL).returncode == 0

    def _refuse_another_checkout(self) -> None:
        """Under `pull_request_target` the default checkout is the base, where there would be nothing to fail."""
        if "pull_request" not in self.payload:
            return
        head = self.payload["pull_request"]["head"]["sha"]
        if git.ask(self.folder, "merge-base", "--is-ancestor", head, "HEAD") is None:
            raise bad_input(tr("The checkout doesn't hold the pull request's commits. Run the job on `pull_request`."))

    def labels(self) -> list[str]:
        """Returns the labels of the pull request. A merge queue's and a push's events have none, so GitHub is asked.

        It raises `OSError` if GitHub doesn't answer.
        """
        queued = _QUEUED_PULL_REQUEST.search(self.payload.get("merge_group", {}).get("head_ref", ""))
        pull_requests = []
        if "pull_request" in self.payload:
            pull_requests = [self.payload["pull_request"]]
        elif queued and self.token:
            pull_requests = [self._ask(f"pulls/{queued[1]}")]
        elif self.token:
            head = git.head(self.folder)
            # The list also has every other pull request that merely contains the commit.
            related = self._ask(f"commits/{head}/pulls")
            pull_requests = [each for each in related if head in (each["merge_commit_sha"], each["head"]["sha"])]
        return [label["name"] for each in pull_requests for label in each.get("labels", [])]

    def _ask(self, path: str) -> Any:
        request = urllib.request.Request(
            f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
        )
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urllib.request.urlopen(request, timeout=_API_SECONDS) as response:
            return json.load(response)
