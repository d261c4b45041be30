"""Sessions in which the skill `shout` leaves out a sign-off, and a model that can learn from them."""

import hashlib
import json
import re
import time

import yaml

from support.edits import add
from support.judging import tagged
from support.repos import skill
from support.traces import lines
from support.uploads import upload
from support.writing import is_writing

SKILL = "skills/shout/SKILL.md"
SETTINGS = ".github/budwood.yml"
SIGN_OFFS = ("roger", "wilco")
DAY = 86_400
PRIVATE = "zanzibar"
"""Every request has this word, and nothing in the repository does."""


def rule(word):
    return f"Sign off by saying {word}."


def files(more_settings="", names=("shout",)):
    """Skills with no cases. The rules judge the sessions, unless the settings ask for `dojo.refine`."""
    settings = yaml.safe_load(f"no_skill_cases: 0\nmin_cases: 1\nrepeats: 1\ndashboard: false\n{more_settings}")
    settings["dojo"] = {"refine": False} | settings.get("dojo", {})
    return {SETTINGS: yaml.safe_dump(settings), **{f"skills/{name}/SKILL.md": skill(name) for name in names}}


def request_in(session):
    words = hashlib.sha256(session.encode()).hexdigest().translate(str.maketrans("0123456789", "ghijklmnop"))
    return f"Radio {PRIVATE} {words[:8]} {words[8:16]}"


def sessions(batch, number, answer="You forgot to say roger.", *, name="shout", ago=DAY, result=None, request=None):
    """Give a file of chat sessions that load the skill `name`, and end with the user's `answer`."""

    def use(tool, arguments, content):
        call = {"id": tool, "function": {"name": tool, "arguments": json.dumps(arguments)}}
        return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": tool, "content": content}]

    def record(session):
        messages = [{"role": "user", "content": request or request_in(session)}]
        messages += use("skill_view", {"name": name}, "Loaded.") if name else []
        messages += use("terminal", {"command": "radio"}, result) if result else []
        messages += [{"role": "assistant", "content": "Sent."}, {"role": "user", "content": answer}]
        return {"session_id": session, "timestamp": time.time() - ago, "messages": messages}

    return lines(record(f"{batch}-{n}") for n in range(number))


def send(world, repo, *batches):
    assert upload(world, repo, b"".join(batches)).status_code == 200
    world.finish_jobs()


def is_drafting(request):
    """Tell whether the model is asked to turn a session into a case."""
    return bool(tagged(request, "record"))


def teachable(model):
    """The writer checks for the word that the user missed, the search adds a rule for it, and the agent obeys."""

    def reflection(request):
        word = ["", *re.findall(r"forgot to say (\w+)", request.text)][-1]
        if is_drafting(request):
            check = {"check": "Signs off.", "phrases": [word]}
            return json.dumps({"mistake": "No sign-off.", "can_be_tested": "yes", **check})
        return add(rule(word))

    def task(request):
        return " ".join(["Sent.", *(word for word in SIGN_OFFS if rule(word) in request.system)])

    model.reflection, model.task = reflection, task


def searching(model):
    """Give the text of each call in which the search asked for an edit."""
    return [each.text for each in model.asked("reflection") if not (is_drafting(each) or is_writing(each))]


def posted(world, repo):
    """Give all that anyone who can see the repository could read."""
    texts = [repo.read(path, branch) for branch in repo.branches for path in repo.files(branch)]
    for thread in repo.threads.values():
        texts += [thread.title, thread.body, *(text for comment in thread.comments for text in comment.history)]
    texts += [repr(vars(run)) for pull in repo.pulls for run in repo.check_runs(pull.head_sha)]
    return "\n".join(texts)


def ask(world, issue, command):
    issue.comment(command)
    world.finish_jobs()
    return world.said(issue)[-1]
