"""A scripted reader of sessions. `reads(model)` has the judge read and group, and leaves its other work as it was."""

import json
import re
from collections import defaultdict

from budwood.features.reading import grouping, reader
from support.judging import tagged

CAUSE, CURE = "trusts the exit status before the rollout ends", "Poll the health endpoint until it has the new build."


def is_reading(request):
    return request.system.startswith(reader.INSTRUCTIONS)


def is_grouping(request):
    return request.system.startswith(grouping.INSTRUCTIONS)


def steps_in(request):
    """Give the lines that the reader is shown, by their numbers."""
    return {int(number): line for number, line in re.findall(r"^\[(\d+)\] (.*)", tagged(request, "session"), re.M)}


def turns_in(request):
    return [int(number) for number in re.findall(r"\d+", tagged(request, "turns_to_judge"))]


def answer(request, episodes=(), corrections=()):
    """Give a reader's reply, in which the turns numbered in `corrections` say that something did not work."""
    turns = [{"step": n, "correction": "did_not_work" if n in corrections else "none"} for n in turns_in(request)]
    return json.dumps({"turns": turns, "episodes": list(episodes)})


def by_complaints(causes, confirmation="worked"):
    """Script a reader from the causes that it finds, each given by a pattern that the user's complaint matches.

    The calls that follow a complaint are its cure, which a later turn that matches `confirmation` verifies.
    """

    def read(request):
        steps, episodes = steps_in(request), []
        said = {n: line for n, line in steps.items() if line.startswith("USER")}
        complaints = {n: c for n in list(said)[1:] for pattern, c in causes.items() if re.search(pattern, said[n])}
        for at, cause in complaints.items():
            proof = next((n for n in said if n > at and re.search(confirmation, said[n])), -1)
            last = proof if proof > 0 else max(steps)
            skills = [line.split(": ")[1] for n, line in steps.items() if n < at and line.startswith("SKILL")]
            episodes.append(
                {
                    "sort": "fault",
                    "request": max(n for n in said if n < at and n not in complaints),
                    "last": last,
                    "skill": skills[-1] if skills else "",
                    "signs": [at],
                    "cause": cause,
                    "cure": CURE if cause == CAUSE else f"Never again: {cause}.",
                    "worked": [n for n, line in steps.items() if at < n <= last and line.startswith("CALL")],
                    "verified_by": proof,
                    "holds_for": "project",
                }
            )
        return answer(request, episodes, complaints)

    return read


def by_equal_causes(request):
    """Group the notes whose causes are the same words."""

    def listed(name):
        return re.findall(r"^(\d+)\. \w+: (.*?)\. ?(.*)", tagged(request, name), re.M)

    earlier, notes = {cause: int(number) for number, cause, _ in listed("earlier_groups")}, defaultdict(list)
    for number, cause, cure in listed("notes"):
        notes[cause].append((int(number), cure))
    groups = [
        {
            "notes": [n for n, _ in own],
            "earlier_group": earlier.get(cause, 0),
            "summary": cause,
            "advice": own[0][1],
        }
        for cause, own in notes.items()
    ]
    return json.dumps({"groups": groups})


def reads(model, read=None, group=by_equal_causes):
    """By default it finds the fault in sessions where a deploy still serves the old build. Set `judge` before this."""
    read, judge = read or by_complaints({"old build|previous version": CAUSE}), model.judge
    model.judge = lambda request: (read if is_reading(request) else group if is_grouping(request) else judge)(request)
