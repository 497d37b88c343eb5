"""Runs a task in a process of its own, which outlives the call, the server and the terminal that started it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from geness.store.lease import Lease


def start(root: Path, task_id: str, leases: list[Lease]) -> None:
    """Starts the process. It inherits the leases' open files, so the task is never without a holder."""
    inherited = json.dumps([(str(lease.folder), lease.epoch, lease.descriptor) for lease in leases])
    subprocess.run(
        [sys.executable, "-P", "-X", "utf8", "-m", "geness.commands.background_run", str(root), task_id, inherited],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[lease.descriptor for lease in leases],
        start_new_session=True,
        check=True,
    )


def _main(root: str, task_id: str, inherited: str) -> None:
    # The fork takes the run out of the caller's process tree, which a host may end as a whole. The imports come
    # after it, so that the caller doesn't wait for them.
    if os.fork() != 0:
        return

    import asyncio

    from geness.documents.configs import user_config
    from geness.project.identity import locate
    from geness.supervisor.supervisor import Supervisor
    from geness.translation import use_users_language

    use_users_language()
    workspace = locate(root)

    async def run() -> None:
        async with Supervisor.start(workspace, user_config()) as supervisor:
            leases = supervisor.runtime.leases
            for folder, epoch, descriptor in json.loads(inherited):
                os.set_inheritable(descriptor, False)
                lease = Lease(Path(folder), epoch, descriptor, task_id, workspace.root)
                leases.held[lease.folder] = lease
            await supervisor.drive(task_id)

    asyncio.run(run())


if __name__ == "__main__":
    _main(*sys.argv[1:])
