"""A run as its own bounded process, which outlives the call, the server and the terminal that began it."""

import os
import sys


async def _run(root: str, task_id: str, inherited: str) -> None:
    import json
    from pathlib import Path

    from geness.documents.configs import user_config
    from geness.store.lease import Lease
    from geness.supervisor.supervisor import Supervisor
    from geness.workspace.identity import locate

    workspace = locate(root)
    async with Supervisor.start(workspace, user_config()) as supervisor:
        for folder, epoch, descriptor in json.loads(inherited):
            os.set_inheritable(descriptor, False)
            supervisor.runtime.leases.held[Path(folder)] = Lease(
                Path(folder), epoch, descriptor, task_id, workspace.root
            )
        await supervisor.drive(task_id)


if __name__ == "__main__" and os.fork() == 0:  # The child is nobody's to end along with the caller.
    import asyncio

    asyncio.run(_run(*sys.argv[1:]))
