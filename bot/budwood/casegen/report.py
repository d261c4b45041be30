"""What is said about the cases that a model wrote."""

from collections.abc import Mapping

from budwood.base.markdown import code, count
from budwood.casegen.batches import Fault

WHAT_WENT_WRONG = "Which request went wrong, and what was wrong with its answer?"
REQUEST_UNREAD = "The model could not turn the request into a check, so the edit was tested on the usual cases."
SESSIONS_UNREAD = "The model could not turn the sessions into a check, so they were not replayed."
NO_JUDGE_FOR_A_GOAL = "The judge failed its test, so the edit was tested on the usual cases, not on the request."
NOTHING_TO_TEST = (
    "No cases were written: the skill gives nothing by which to tell a right reply from a wrong one. "
    "Say in it what a good result contains, or write a case or two."
)
NO_RUBRICS = "None has a rubric, since the judge failed its test."
TURNED_OFF = "No case was written for the report, since `min_cases` is 0."
TRACES_TURNED_OFF = "No trace becomes a case while `min_cases` is 0."
TRACES_UNREAD = "Some sessions went unread, once that work had used up its share of the budget."
WITHHELD = (
    "Since the repository may be public, those cases are kept outside git, and the edit may not quote a trace "
    "(`traces.quote_publicly`)."
)
_PROBLEMS: dict[Fault, str] = {
    "duplicate": "too like another",
    "unsound": "with no check that tells right from wrong",
    "unusable": "in replies that were unreadable or cut off",
}


def carried(number: int) -> str:
    return f"{count(number, 'case')} that a model wrote for an earlier run came along, not yet merged."


def from_traces(shown: int, hidden: int, made: int, held_out: int, is_drafted: bool) -> str:
    sessions = f"Of {count(shown + hidden, 'session')} that went wrong, {shown} could guide the search."
    if not made:
        return f"{sessions} None became a new case."
    checks = "with checks that a model wrote" if is_drafted else "each expecting the tool that then worked (inferred)"
    return f"{sessions} They made {count(made, 'new case')}, {held_out} held out, {checks}."


def replayed(sessions: int, shown: int, hidden: int) -> str:
    return (
        f"Of {count(sessions, 'session')} with this problem, {shown} guided the search and {hidden} "
        f"{'was' if hidden == 1 else 'were'} held out, each with its own variants. Replays hold traces, so they are "
        "kept outside git, and run as regression cases until those traces expire."
    )


def from_earlier_rounds(number: int) -> str:
    return f"{count(number, 'case')} from the traces of earlier rounds ran too."


def written(had: int, made: int, held_out: int) -> str:
    opening = f"The skill had {count(had, 'case')} that budwood can score" if had else "The skill had no cases to score"
    if not made:
        return f"{opening}, and the model wrote none that could be used."
    return f"{opening}, so a model wrote {made} of its tasks, {held_out} of them held out. No person has checked them."


def fell_short(wanted: int, dropped: Mapping[Fault, int], out_of: str) -> str:
    causes = ", ".join(f"{dropped[problem]} {words}" for problem, words in _PROBLEMS.items() if dropped.get(problem))
    parts = [f"That is fewer than the {wanted} wanted.", causes and f"Cases dropped: {causes}."]
    return " ".join(filter(None, [*parts, out_of and f"Writing used up its share of the budget in {code(out_of)}."]))


def replaced(number: int, why: str, done: bool) -> str:
    outcome = "They train from now on." if done else "They stay, since too few new ones were written to replace them."
    return f"The {count(number, 'old held-out case')} were {why}. {outcome}"
