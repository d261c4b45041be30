"""`/dream`, and the daily dream. A day with no new note spends nothing."""

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.catalog.memory_files import TARGETS, Target, open_memory
from budwood.features.memory.run import dream, unread_notes
from budwood.pipeline.proposals import pending
from budwood_handlers.flows.authoring import publish
from budwood_handlers.flows.evolve import require_can_start
from budwood_handlers.flows.ours import default_tip, has_ledger, read_ledger
from budwood_handlers.jobs import messages
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Context, Task, every
from budwood_handlers.slash import Request, command


@command("dream", "Consolidate dated notes into `MEMORY.md`, or into `USER.md`", "[user]")
def ask_to_dream(request: Request, context: Context) -> None:
    word = request.command.word.lower().removesuffix(".md") or "memory"
    target = next((target for target in TARGETS if target == word), None)
    if target is None:
        raise InputError(f"`/dream` takes `memory`, `user` or nothing, not {code(word)}.")
    require_can_start(context)
    task = Dream(repo=request.repo, thread=request.thread, asked_in=request.comment, target=target)
    context.announce(task, request.key, messages.queued("a memory consolidation"))


class Dream(Task):
    kind = "dream"
    paid = True

    target: Target

    def perform(self, context: Context) -> None:
        with open_environment(context, shows_progress=True) as environment:
            run = dream(
                environment,
                self.target,
                context.github.details.default_ref,
                self.thread,
                unattended=self.thread is None,
            )
        publish(context, run)


@every("day")
class DailyDream(Task):
    """Like the other rounds, it leaves a repository with no ledger uncloned."""

    kind = "daily-dream"

    def perform(self, context: Context) -> None:
        if not has_ledger(context) or not context.settings.memory.daily_dream:
            return
        repository, ledger, settings = context.repository, read_ledger(context), context.settings
        waiting = {run.results[0].artifact.path for run in pending(repository, ledger)}
        for target in TARGETS:
            path = open_memory(context.tree, settings, target).path
            is_free = path in context.tree.paths and path not in waiting
            if is_free and unread_notes(repository, ledger.runs, default_tip(context), settings, path):
                context.jobs.enqueue(Dream(repo=self.repo, target=target), [context.run_id, target])
