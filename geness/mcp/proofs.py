"""Lets a proof outlast a host's patience. Repeating the call waits for the same proof, if nothing has changed."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from geness.commands.everyday.prove import ProofOptions, project_root, prove_async
from geness.problem import Problem
from geness.proof.changes.byproducts import without_caches
from geness.reports.answer import Answer
from geness.tree import git
from geness.tree.scanning import Scanner
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr


@dataclass(frozen=True)
class _Subject:
    """What a proof judges. The commits count too, since their messages can declare waivers."""

    options: ProofOptions
    tree: str
    head: str | None
    base: str | None

    @classmethod
    def of(cls, root: Path, options: ProofOptions) -> "_Subject":
        tree = without_caches(root, Scanner(root).scan(), None)
        base = git.merge_base(root, options.base) if options.base else None
        return cls(options, tree.id, tree.head, base)


@dataclass(frozen=True)
class _Proof:
    subject: _Subject
    work: asyncio.Task[Answer]


# A project has at most one proof under way. Only the server's event loop touches this.
_under_way: dict[Path, _Proof] = {}


async def run_or_rejoin(given_root: str, options: ProofOptions, wait_seconds: float) -> Answer:
    """A proof's answer is given once. Cancelling this call ends its tests, and the next call starts a new proof."""
    root = await asyncio.to_thread(project_root, given_root)
    subject = await asyncio.to_thread(_Subject.of, root, options)
    proof = _under_way.get(root)
    reasons = [tr("The tests are still running. Leave the tree alone, and repeat this call to wait for them.")]
    if proof and proof.subject != subject:
        _end(root, proof)
        proof = None
        reasons.append(tr("The tree or the arguments changed since the last call, so the proof began again."))
    if proof is None:
        proof = _under_way[root] = _Proof(subject, asyncio.create_task(prove_async(root, options)))

    try:
        await asyncio.wait([proof.work], timeout=wait_seconds)
    except asyncio.CancelledError:
        _end(root, proof)
        raise
    if not proof.work.done():
        raise Problem(Code.NOT_COMPLETED, *reasons)
    _end(root, proof)
    if proof.work.cancelled():
        raise Problem(Code.NOT_COMPLETED, tr("Another call ended this proof. Repeat this call to start a new one."))
    return proof.work.result()


def _end(root: Path, proof: _Proof) -> None:
    if _under_way.get(root) is proof:
        del _under_way[root]
        proof.work.cancel()
