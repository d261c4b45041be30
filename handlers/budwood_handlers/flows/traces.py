"""Traces that come by way of GitHub, pushed or pasted; what follows when any arrive; and their expiry."""

import contextlib
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
import structlog

from budwood.base.errors import InputError
from budwood.base.markdown import code, count, paragraphs
from budwood.base.values import Value
from budwood.config.settings import PATHS
from budwood.traces.limits import UPLOAD, TooLargeError, too_large
from budwood.traces.reading import SUFFIXES, Reading, read_bytes, read_pasted
from budwood_handlers.dispatch import on
from budwood_handlers.flows.daily import Watch
from budwood_handlers.github.events import Comment, CommentEvent, Event, Issue, IssueEvent, Repo
from budwood_handlers.github.issues import find_issue, write_issue
from budwood_handlers.jobs.tasks import Context, Jobs, Task, every
from budwood_handlers.store import traces

_UNREAD_ISSUE = "unread-traces"
_MOST_LISTED = 20

log = structlog.get_logger()


def tell_of_arrival(database: sa.Engine, jobs: Jobs, repo: Repo) -> None:
    """The key is the last change, so a repeat starts nothing, yet makes up for a crash just after storing."""
    if changed := traces.last_change(database, repo.id):
        jobs.enqueue(Watch(repo=repo), changed.isoformat())


@on("issues", "opened", "edited")
def hear_issue(event: IssueEvent, context: Context) -> None:
    _take_pasted(event, event.issue, f"traces in issue {event.issue.number}", context)


@on("issue_comment", "created", "edited")
def hear_comment(event: CommentEvent, context: Context) -> None:
    _take_pasted(event, event.comment, f"traces in comment {event.comment.id}", context)


def _take_pasted(event: IssueEvent, post: Issue | Comment, key: str, context: Context) -> None:
    """Both the author and whoever edited the text need write access. Anyone else's trace is passed over in silence."""
    if post.user is None or post.user.is_bot or event.sender.is_bot or not context.is_service:
        return
    reading = read_pasted(post.body)
    sessions = list(reading)
    if not sessions or not all(map(context.github.can_write, {post.user.login, event.sender.login})):
        return
    thread, room = event.issue.number, context.operator.trace_storage_bytes
    try:
        added = traces.add(context.database, context.repo.id, sessions, max_stored_bytes=room)
    except TooLargeError as error:
        refusal = paragraphs(f"**The trace was not stored.** {error.message}", f"**Next:** {error.hint}")
        context.github.comment(thread, key, refusal)
        return
    tell_of_arrival(context.database, context.jobs, context.repo)
    skipped = f"Skipped {count(reading.skipped_records, 'bad record')}." if reading.skipped_records else ""
    outcome = f"**Stored {count(added.new + added.grown + added.known, 'session')} from the pasted trace.** {skipped}"
    warning = "The stored copy is redacted. The text on GitHub is not, nor is its edit history."
    context.github.comment(thread, key, paragraphs(outcome.strip(), warning))


class _Commit(Value):
    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()


class _Repository(Value):
    default_branch: str


class _Push(Event):
    ref: str
    after: str
    forced: bool = False
    commits: tuple[_Commit, ...] = ()
    repository: _Repository


@on("push")
def hear_push(event: _Push, context: Context) -> None:
    """The settings take a clone to read, so a push that touches neither them nor a file like a trace is let pass."""
    paths = [path for commit in event.commits for path in commit.added + commit.modified]
    may_matter = event.forced or any(path in PATHS or path.lower().endswith(SUFFIXES) for path in paths)
    if may_matter and context.is_service and event.ref == f"refs/heads/{event.repository.default_branch}":
        # Broken settings must not stop the other handlers. The push that mends them comes here again.
        with contextlib.suppress(InputError):
            if context.settings.traces.folder:
                context.jobs.enqueue(ReadPushed(repo=context.repo), event.after)


class ReadPushed(Task):
    """Read each file in the traces folder that has not been read as it now is."""

    kind = "traces-pushed"
    paid = True

    def perform(self, context: Context) -> None:
        tree, database = context.tree, context.database
        done, problems = traces.files_read(database, self.repo.id), []
        for path in pushed_files(context):
            if tree.blob(path) not in done:
                context.raise_if_cancelled()
                try:
                    if unread := self._read(context, path):
                        problems.append(f"- {code(path)}: {unread}")
                    traces.mark_read(database, self.repo.id, tree.blob(path))
                except InputError as error:
                    log.warning("pushed file not stored", path=path, error=error.message)
                    problems.append(f"- {code(path)}: {code(error.message, 300)}")
        tell_of_arrival(database, context.jobs, self.repo)
        if problems:
            _tell_of_unread(context, problems)

    def _read(self, context: Context, path: str) -> str:
        """Store its sessions, and say what was not read."""
        reading, room = read_pushed(context, path), context.operator.trace_storage_bytes
        added = traces.add(context.database, self.repo.id, reading, max_stored_bytes=room)
        log.info("traces pushed", path=path, skipped_records=reading.skipped_records, **added.model_dump())
        return reading.unread


def _tell_of_unread(context: Context, problems: list[str]) -> None:
    """A file that was refused is tried at every push, so a closed issue opens again only with something new to say."""
    more = f"And {count(len(problems) - _MOST_LISTED, 'more file')}." if len(problems) > _MOST_LISTED else ""
    opening = "**Some pushed traces were not read,** so findings and searches go without them."
    ending = "**Next:** mend or remove those files. `budwood analyze FILE` reads one in a terminal."
    text = paragraphs(opening, "\n".join(problems[:_MOST_LISTED]), more, ending)
    known = find_issue(context.github, _UNREAD_ISSUE)
    if known is None or text not in known.body:
        write_issue(context.github, known, _UNREAD_ISSUE, "Some pushed traces were not read", text)


def pushed_files(context: Context) -> list[str]:
    folder = context.settings.traces.folder
    return [p for p in context.tree.paths if folder and p.startswith(f"{folder}/") and p.lower().endswith(SUFFIXES)]


def read_pushed(context: Context, path: str) -> Reading:
    if UPLOAD.file_bytes and context.tree.size(path) > UPLOAD.file_bytes:
        raise too_large("The file", UPLOAD.file_bytes)
    return read_bytes(context.tree.read(path), "The file")


@every("day")
class Expire(Task):
    kind = "traces-expire"

    def perform(self, context: Context) -> None:
        """The operator's limit comes first, since it must hold when the repository cannot be read."""
        now, most = datetime.now(UTC), context.operator.trace_days
        traces.expire(context.database, self.repo.id, now - timedelta(days=most))
        if traces.listed(context.database, self.repo.id) and (days := context.settings.traces.days):
            traces.expire(context.database, self.repo.id, now - timedelta(days=min(days, most)))
