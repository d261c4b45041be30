"""`/learn`."""

import re

from budwood.base.errors import InputError
from budwood.base.markdown import code, paragraphs
from budwood.catalog.catalog import Catalog
from budwood.features.dojo.gaps import gap_of
from budwood.features.learn.capture import Lesson, lessons_in
from budwood.features.learn.fetch import is_url
from budwood.features.learn.request import (
    LearnRequest,
    Material,
    best_lesson,
    fetch_all,
    is_prose,
    is_spelt_as_a_path,
    no_such_source,
)
from budwood.features.learn.run import learn
from budwood.features.learn.sources import Source, read_file, read_folder
from budwood.features.writes.shelf import find_skill
from budwood.models.journal import pin
from budwood.repository.listing import Listing, resolve
from budwood.traces.limits import UnknownFormatError
from budwood.traces.reading import SUFFIXES, read_bytes, read_pasted
from budwood.traces.session import Session
from budwood_handlers.flows.authoring import publish, queue, watched_environment
from budwood_handlers.flows.evolve import require_can_start
from budwood_handlers.flows.studying import NOT_QUOTABLE, may_quote, open_study
from budwood_handlers.flows.tracker import Tracker
from budwood_handlers.github.events import Comment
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
    queue(context, request, task, "learning a skill")


class Learn(Task):
    kind = "learn"
    paid = True

    thread: int
    argument: str
    below: str
    update: str

    def perform(self, context: Context) -> None:
        material = pin(context.journal, "material", lambda: _Reader(context, self).read().model_dump_json())
        with watched_environment(context) as environment:
            run = learn(
                environment,
                LearnRequest(Material.model_validate_json(material), context.github.details.default_ref, self.thread),
            )
        publish(context, run)


class _Reader:
    """Only the command's own words name files and addresses. A link in the conversation is never followed."""

    def __init__(self, context: Context, task: Learn) -> None:
        self.context, self.task = context, task
        self.sources: list[Source] = []
        self.sessions: list[Session] = []
        self.urls: list[str] = []

    def read(self) -> Material:
        task, lesson = self.task, None
        said: list[str] = []
        for word in _LINK.sub(r"\1", task.argument).split():
            said += [word] if is_prose(word, said) or not self._take(word) else []
        wish, lines = " ".join(said), task.below.splitlines()
        is_a_list = all(len(line.lstrip("-* ").split()) <= 1 for line in lines) and "```" not in task.below
        notes = "\n".join(line for line in lines if not (is_a_list and self._take(line.lstrip("-* ").strip())))
        self._take_text("notes", notes)
        self.sources += fetch_all(self.urls, public_only=True)
        if not self.sources and not self.sessions and (lesson := self._for_a_gap()) is None:
            self._take_text("this conversation", self._conversation())
        if self.sessions:
            lesson = best_lesson(self.sessions, wish, self.context.settings.dojo.min_sessions)
        return Material(sources=tuple(self.sources), wish=wish, update=task.update, lesson=lesson)

    def _take(self, word: str) -> bool:
        """Say whether a word is a source."""
        word, tree = _LINK.sub(r"\1", word.rstrip(",.;")).strip("`'\"<>"), self.context.tree
        path = resolve("", word.lstrip("/")) if word else None
        if is_url(word):
            self.urls.append(word)
        elif _SESSION.fullmatch(word):
            self.sessions.append(self._stored(word))
        elif path in tree.paths and path:
            self._take_file(path)
        elif path and Listing(tree.paths).under(path):
            self.sources += [s for s in read_folder(tree, path) if not self._take_trace(s.name)]
        elif is_spelt_as_a_path(word):
            raise no_such_source(word)
        else:
            return False
        return True

    def _take_file(self, path: str) -> None:
        if not self._take_trace(path):
            self.sources.append(read_file(self.context.tree, path))

    def _take_trace(self, path: str) -> bool:
        try:
            found = list(read_bytes(self.context.tree.read(path), path)) if path.lower().endswith(SUFFIXES) else []
        except UnknownFormatError:
            return False
        self.sessions += found
        return bool(found)

    def _take_text(self, name: str, text: str) -> None:
        """A pasted trace is held to the rules for traces, and is not also read as prose."""
        if sessions := list(read_pasted(text)):
            self.sessions += sessions
        elif text.strip():
            self.sources.append(Source(name=name, text=text))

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
        lessons = lessons_in(study.active, context.settings.dojo.min_sessions, None)
        if lesson := next((each for each in lessons if gap_of(study, each) == gap), None):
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
