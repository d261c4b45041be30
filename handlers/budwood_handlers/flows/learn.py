"""`/learn`."""

import re
from collections.abc import Callable, Iterable

from budwood.analysis.readings import UNREFINED, Refinement
from budwood.base.errors import InputError
from budwood.base.markdown import code, paragraphs
from budwood.catalog.catalog import Catalog
from budwood.features.dojo.missing_skills import missing_skill_of
from budwood.features.learn.capture import Lesson, lessons_in
from budwood.features.learn.reading import SourceReader
from budwood.features.learn.request import (
    LearnRequest,
    Material,
)
from budwood.features.learn.run import learn
from budwood.features.reading.run import Reader
from budwood.features.writes.archive import find_skill
from budwood.models.journal import pin
from budwood.repository.listing import Listing, resolve
from budwood.traces.session import Session
from budwood_handlers.flows.authoring import publish
from budwood_handlers.flows.evolve import require_can_start
from budwood_handlers.flows.improve import GitHubHost
from budwood_handlers.flows.studying import NOT_QUOTABLE, may_quote, open_study
from budwood_handlers.flows.tracker import Tracker
from budwood_handlers.github.events import Comment
from budwood_handlers.jobs import messages
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Context, Task
from budwood_handlers.slash import Request, command, parse
from budwood_handlers.store import traces

_UPDATE = re.compile(r"--update(?:[ =]+`?([^\s`]+)`?|$)")
_LINK = re.compile(r"\[[^\[\]]*\]\((\S*)\)")
_SESSION = re.compile(r"(?:hermes|claude-code|codex|atif|otel|chat):[\w-]+")


@command(
    "learn", "Write a skill from files, links, notes or a trace, or from this conversation", "[--update NAME] [SOURCES]"
)
def ask_to_learn(request: Request, context: Context) -> None:
    argument, update = request.command.argument, ""
    if found := _UPDATE.match(argument):
        if not found[1]:
            raise InputError("`--update` needs a skill's name.")
        argument, update = argument[found.end() :], find_skill(Catalog(context.tree), found[1]).artifact.path
    require_can_start(context)
    task = Learn(
        repo=request.repo,
        thread=request.thread,
        asked_in=request.comment,
        argument=argument,
        below=request.command.below,
        update=update,
    )
    context.announce(task, request.key, messages.queued("learning a skill"))


class Learn(Task):
    kind = "learn"
    paid = True

    thread: int
    argument: str
    below: str
    update: str

    def perform(self, context: Context) -> None:
        material = pin(context.journal, "material", lambda: _Reader(context, self).read().model_dump_json())
        with open_environment(context, shows_progress=True) as environment:
            run = learn(
                environment,
                LearnRequest(Material.model_validate_json(material), context.github.details.default_ref, self.thread),
            )
        publish(context, run)


class _Reader(SourceReader):
    """Only the command's own words name files and addresses. A link in the conversation is never followed."""

    def __init__(self, context: Context, task: Learn) -> None:
        super().__init__(context.settings.dojo.min_sessions, public_only=True)
        self.context, self.task = context, task

    def read(self) -> Material:
        task = self.task
        wish, lines = self.take_words(_LINK.sub(r"\1", task.argument).split()), task.below.splitlines()
        is_a_list = all(len(line.lstrip("-* ").split()) <= 1 for line in lines) and "```" not in task.below
        notes = "\n".join(line for line in lines if not (is_a_list and self.take(line.lstrip("-* ").strip())))
        self.take_text("notes", notes)
        if self.is_empty:
            if lesson := self._for_a_gap():
                return Material(wish=wish, update=task.update, lesson=lesson)
            self.take_text("this conversation", self._conversation())
        return self.material(wish, task.update)

    def take(self, word: str) -> bool:
        return super().take(_LINK.sub(r"\1", word.rstrip(",.;")).strip("`'\"<>"))

    def take_named(self, name: str) -> bool:
        tree, path = self.context.tree, resolve("", name.lstrip("/")) if name else None
        if _SESSION.fullmatch(name):
            self.take_sessions([self._stored(name)])
        elif path and path in tree.paths:
            self.take_file(tree, path)
        elif path and Listing(tree.paths).under(path):
            self.take_folder(tree, path)
        else:
            return False
        return True

    def have_read(self, sessions: Callable[[], Iterable[Session]]) -> Refinement:
        if not self.context.settings.dojo.refine:
            return UNREFINED
        host = GitHubHost(self.context)
        study = host.study()
        read = Reader(host.open_context, host.keep).read(sessions, study.skills, study.refinement)
        host.tell_if_unread(read, [self.task.thread])
        return read.refinement

    def _stored(self, wanted: str) -> Session:
        _require_may_quote(self.context)
        stored = traces.sessions(self.context.database, self.context.repo.id)
        if session := next((each for each in stored if each.id == wanted), None):
            return session
        raise InputError(f"No session {code(wanted)} is stored.", "`/dojo analyze` cites some.")

    def _for_a_gap(self) -> Lesson | None:
        """On the issue that reports a gap, the source is the sessions that it is about."""
        context = self.context
        if not context.github.is_ours(context.github.issue(self.task.thread).user):
            return None
        study = open_study(context)
        gap = next((key for key, number in Tracker(context, study).numbers.items() if number == self.task.thread), None)
        if gap is None:
            return None
        _require_may_quote(context)
        lessons = lessons_in(study.active, context.settings.dojo.min_sessions, None, refinement=study.refinement)
        if lesson := next((each for each in lessons if missing_skill_of(study, each) == gap), None):
            return lesson
        raise InputError(
            "No verified run in the traces shows how this is done.",
            "Comment `/learn` with a file, a link or your own notes.",
        )

    def _conversation(self) -> str:
        """What was said up to the command. budwood's own words are left out."""
        github, task = self.context.github, self.task
        issue = github.issue(task.thread)
        comments = map(Comment.model_validate, github.pages(f"/issues/{task.thread}/comments"))
        earlier = (
            c for c in comments if c.id < (task.asked_in or 0) and c.user and not c.user.is_bot and not parse(c.body)
        )
        return paragraphs(issue.title, issue.body, *(comment.body for comment in earlier), task.argument)


def _require_may_quote(context: Context) -> None:
    if not may_quote(context):
        raise InputError(NOT_QUOTABLE, "Set `traces.quote_publicly`, or comment `/learn` with your own notes.")
