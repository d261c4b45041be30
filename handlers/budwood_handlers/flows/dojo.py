"""`/dojo`: analyze, improve, report, history, status and auto."""

from datetime import UTC, datetime

from budwood.base.errors import BudgetError, InputError
from budwood.base.markdown import code, count, paragraphs
from budwood.base.numbers import dollars
from budwood.catalog.catalog import Catalog
from budwood.features.dojo.curve import learning_curve
from budwood.features.dojo.curve_report import curve_report
from budwood.features.dojo.report import SEE_TO_IT, how_to_switch, standing_lines, why_unchangeable
from budwood.features.dojo.schedule import HOUR
from budwood.reports.analysis import analysis_report
from budwood_handlers.flows.daily import Report, Round, send_report
from budwood_handlers.flows.evolve import require_can_start
from budwood_handlers.flows.ours import open_proposals
from budwood_handlers.flows.studying import last_arrival, may_quote, open_study, waits_for_a_reading
from budwood_handlers.flows.tracker import Tracker
from budwood_handlers.jobs import messages
from budwood_handlers.jobs.paid import left_this_month
from budwood_handlers.jobs.tasks import Context
from budwood_handlers.notify import Channels
from budwood_handlers.slash import Request, command
from budwood_handlers.store import dojo, traces

_SEND_SOME = "Send some to the App with `budwood upload`, or give the Action its `traces` input."


@command("dojo", "The same as `/dojo analyze`")
@command("dojo analyze", "Rank the weaknesses in the stored traces. It spends nothing")
def analyze(request: Request, context: Context) -> None:
    if request.command.name == "dojo" and (word := request.command.word):
        raise InputError(f"`/dojo` has no command {code(word)}.", "`/evolve help` lists them all.")
    _require_traces(context)
    analysis = open_study(context).analysis
    can_fix = any(each.action in ("patch", "evolve") for each in analysis.weaknesses)
    advice = "**Next:** to search for fixes, comment `/dojo improve`." if can_fix else ""
    context.say(paragraphs(analysis_report(analysis, quote_traces=may_quote(context)), advice))


@command("dojo improve", "Search for fixes to the three weakest skills, or to one", "[NAME]")
def improve(request: Request, context: Context) -> None:
    skill = _skill(request, context)
    if skill and (reason := why_unchangeable(open_study(context), skill)):
        raise InputError(reason, SEE_TO_IT)
    _require_traces(context)
    require_can_start(context)
    _queue(request, context, is_asked_for=True, skill=skill)


@command("dojo auto", "Do the daily run now, or show how to turn it on or off", "[on\\|off]")
def auto(request: Request, context: Context) -> None:
    word = request.command.word.lower()
    if word in ("on", "off"):
        context.say(how_to_switch(context.settings, word == "on"))
    elif word:
        raise InputError(f"`/dojo auto` takes `on`, `off` or nothing, not {code(word)}.")
    else:
        _require_traces(context)
        _queue(request, context)


@command("dojo report", "Show the weaknesses, the searches, and how merged changes are doing")
def report(request: Request, context: Context) -> None:
    if waits_for_a_reading(context, open_study(context)):
        task = Report(repo=request.repo, thread=request.thread, asked_in=request.comment, reads_first=True)
        context.announce(task, request.key, "**Queued: a reading of the new traces.** The report will be here.")
    else:
        send_report(context, request.thread)


@command("dojo history", "Draw the learning curve", "[NAME]")
def history(request: Request, context: Context) -> None:
    study = open_study(context)
    zone, skill = context.settings.dojo.timezone, _skill(request, context)
    curve = learning_curve(study.sessions, study.changes, zone, skill, study.refinement)
    context.say(curve_report(curve, on_github=True))


@command("dojo status", "Show what is stored, scheduled and waiting")
def status(request: Request, context: Context) -> None:
    study, settings, arrived = open_study(context), context.settings, last_arrival(context)
    stored = len(traces.listed(context.database, context.repo.id))
    headline = (
        f"{count(stored, 'session')} stored, the last on {datetime.fromtimestamp(arrived, UTC):%Y-%m-%d %H:%M} UTC."
    )
    issues = ", ".join(f"#{number}" for number in Tracker(context, study).open_issues)
    pulls = ", ".join(f"#{pull.number}" for _, pull in reversed(open_proposals(context, study.ledger)))
    outcome = "an issue and a search" if settings.dojo.run_on_upload else "an issue"
    lines = [
        f"Daily run: {_schedule(context, arrived)}",
        f"On upload: {outcome} for each weakness seen in {settings.dojo.min_sessions} sessions.",
        f"Open weaknesses: {issues or 'none'}. Waiting for review: {pulls or 'none'}.",
        *standing_lines(study, settings, Channels().names),
        f"Text from traces {'may be' if may_quote(context) else 'is never'} posted or committed here.",
        f"Budget: {_budget(context)}",
    ]
    opening = f"**{headline}**" if stored else f"**No traces are stored.** {_SEND_SOME}"
    context.say(paragraphs(opening, "\n".join(f"- {line}" for line in lines)))


def _schedule(context: Context, arrived: float) -> str:
    settings, standing = context.settings.dojo, dojo.find(context.database, context.repo.id)
    if not settings.auto:
        return "off (`dojo.auto`)."
    has_work = standing is not None and arrived > standing.studied
    waiting = "New traces are waiting for it." if has_work else "It has no new traces, so it will do nothing."
    when = f"at {HOUR:02}:00, {code(settings.timezone)}" if context.is_service else "on the workflow's schedule"
    return f"{when}. {waiting}"


def _budget(context: Context) -> str:
    try:
        left = left_this_month(context)
    except BudgetError as error:
        return error.message
    return f"{dollars(left.usd)} left this month."


def _queue(request: Request, context: Context, is_asked_for: bool = False, skill: str = "") -> None:
    task = Round(
        repo=request.repo, thread=request.thread, asked_in=request.comment, is_asked_for=is_asked_for, skill=skill
    )
    context.announce(task, request.key, messages.queued("an analysis of the traces"))


def _require_traces(context: Context) -> None:
    if not traces.listed(context.database, context.repo.id):
        raise InputError("No traces are stored for this repository.", _SEND_SOME)


def _skill(request: Request, context: Context) -> str:
    return Catalog(context.tree).find(word).artifact.name if (word := request.command.word) else ""
