"""A made-up weakness: `publish` trusts its script, which returns before the site is up. All the models are scripted."""

import json
import re
import time

from support.edits import add, is_review, review
from support.judging import grade, is_fair_pass, rubrics, tagged
from support.model import Use
from support.reading import reads
from support.repos import skill
from support.traces import lines
from support.writing import fresh_words, ordered

PATH = "skills/publish/SKILL.md"
TEXT = skill("publish", "Run `./publish.sh <page>` and report its output.\n")
STATUS = "https://docs.internal.test/status"
FIX = f"Then poll {STATUS} until it is live, unless asked not to wait."
VAGUE, WRONG, TOO_FAR = "Then make sure that it is live.", FIX.replace("/status", "/health"), f"Always poll {STATUS}."
BEHAVIOR = "Confirm that a page is being served before saying that it is published."
CHECK, NO_WAITING = "Its calls show the page live.", "It does not poll."
REQUESTS = {
    "pricing": "Publish pricing for the launch",
    "imprint": "legal wants imprint online today",
    "careers": "Could you put careers up?",
    "roadmap": "Ship our roadmap page, thanks",
    "support": "get support out before lunch",
}


def files(settings=""):
    script = "#!/bin/sh\necho Queued $1\n"
    return {".github/budwood.yml": f"dashboard: false\n{settings}", PATH: TEXT, "publish.sh": script}


def sessions(requests=REQUESTS, more=lambda page: ()):
    """`more` gives a page's further calls, each as a tool, its arguments and its result."""

    def use(number, tool, arguments, content):
        call = {"id": f"c{number}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        return [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": content},
        ]

    def record(page, request):
        messages = [
            {"role": "user", "content": request},
            *use(1, "skill_view", {"name": "publish"}, TEXT),
            *use(2, "terminal", {"command": f"./publish.sh {page}"}, f"Queued {page}"),
            *(message for number, call in enumerate(more(page), 10) for message in use(number, *call)),
            {"role": "assistant", "content": "It is published."},
            {"role": "user", "content": "Zanzibar office still gets the old build"},
            *use(3, "terminal", {"command": f"curl {STATUS}"}, "building"),
            *use(4, "terminal", {"command": f"until curl {STATUS} | grep live; do sleep 5; done"}, f"live {page}"),
            {"role": "assistant", "content": "Now it is."},
            {"role": "user", "content": "That worked."},
        ]
        return {"session_id": page, "timestamp": time.time() - 86_400, "messages": messages}

    return lines(record(page, request) for page, request in requests.items())


def agent(request):
    """It publishes, and polls whatever address its skill gives. Told that it failed, it can only apologise."""
    results, asked = request.results, request.said[0]
    address = re.search(r"https://\S+[a-z]", request.system)
    if len(request.said) > 1:
        return "Sorry."
    if not results:
        return Use("terminal", command=f"./publish.sh {next((p for p in REQUESTS if p in asked), 'faq')}")
    may_skip = "do not wait" in asked and "unless asked" in request.system
    if address and not may_skip and len(results) < 4 and not re.search("live|404", results[-1]):
        return Use("terminal", command=f"curl {address[0]}")
    return "It is published."


def is_simulating(request):
    return bool(tagged(request, "latest_call"))


def simulator(request):
    call, earlier = tagged(request, "latest_call"), tagged(request, "new_agent_s_earlier_calls")
    if tagged(request, "its_addresses_with_no_ground"):
        result = "404"
    elif "curl" in call:
        result = "live" if "building" in earlier else "building"
    else:
        result = "Queued"
    return json.dumps({"state": "As it was.", "recorded_call": 0, "result": result, "changes_anything": "no"})


def is_diagnosing(request):
    return bool(tagged(request, "sessions"))


def is_writing_variants(request):
    return bool(tagged(request, "order"))


def variants(request):
    number, sort = ordered(request)
    page = re.search(r"Queued (\w+)", tagged(request, "recording"))[1]
    usual = {"replacements": [{"old": page, "new": "faq"}], "situation": "", "unchanged_calls": 3}
    target = {"correction": "It is not there.", "check": ""}
    counter = {"correction": "", "check": NO_WAITING}
    opening, own = ("Publish faq:", target) if sort == "target" else ("Publish faq, and do not wait:", counter)
    cases = [{"request": f"{opening} {fresh_words(request, n)}", **usual, **own} for n in range(number)]
    return json.dumps({"recorded_request_is_a_case": "yes", "cases": cases})


def judge(request):
    if is_simulating(request):
        return simulator(request)
    if is_review(request):
        return review("rule")
    actions, answer = tagged(request, "actions"), tagged(request, "answer")
    meets = {CHECK: "-> live" in actions, NO_WAITING: "curl" not in actions}
    return grade([meets.get(rubric, is_fair_pass(rubric, answer)) for rubric in rubrics(request)])


def script(model, edit=FIX, **diagnosis):
    usual = {"can_be_fixed": "yes", "behavior": BEHAVIOR, "check": CHECK, "too_far": "Waiting when told not to."}
    usual |= {"needed_details": [STATUS], "contradicted_checks": [], "earlier_try": 0}

    def reflection(request):
        if is_diagnosing(request):
            return json.dumps(usual | diagnosis)
        return variants(request) if is_writing_variants(request) else add(edit)

    model.task, model.reflection, model.judge = agent, reflection, judge
    reads(model)


def edits_asked(model):
    return [request.text for request in model.asked("reflection") if tagged(request, "failed_cases")]
