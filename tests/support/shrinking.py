"""A long skill, and a scripted model that plans its shrink, writes its cases and follows it."""

import json
import re

from support.judging import fair_judge, is_screening, judge_by, rubrics, tagged
from support.model import Use
from support.repos import skill
from support.writing import fresh_words

PATH = "skills/shout/SKILL.md"
TOPICS = ("Greetings", "Manners", "Pricing", "Regions", "History", "Refunds")


def section(topic):
    filler = " ".join(f"Think of {topic.lower()} with care, in way {letter}." for letter in "abcdefghijklmnop")
    return f"## {topic}\n\nOn {topic}, say CODE-{topic}.\n\n{filler}\n\n"


LONG = skill(body="".join(map(section, TOPICS)).rstrip() + "\n")
PLAN = {
    "Manners": ("cut", ""),
    "Pricing": ("tighten", "## Pricing\n\nSay CODE-Pricing."),
    "Regions": ("move", "On Regions, read [references/regions.md](references/regions.md)."),
    "History": ("cut", ""),
}


def ask_for_less_proof(monkeypatch):
    """Have 13 held-out cases do, for speed."""
    monkeypatch.setattr("budwood.features.shrink.forecast._SPARE_CASES", (2,))
    monkeypatch.setattr("budwood.gates.shrink.LARGEST_DROP", 0.3)


def is_planning(request):
    return bool(tagged(request, "goal"))


def topics_in(request):
    found = re.findall(r"=== Passage (\d+),[^\n]*\n(?:# Task\n\n)?## (\w+)", request.text)
    return {int(number): topic for number, topic in found}


def script(model, plan=PLAN, knows=("Manners", "History"), forgets=lambda request: False):
    """The agent says a topic's code if the skill or a reference has it, or if it `knows` it anyway."""

    def reflect(request):
        topics = topics_in(request)
        if is_planning(request):
            chosen = {number: plan.get(topic, ("keep", "")) for number, topic in topics.items()}
            rows = [{"passage": n, "why": "It is | known.", "action": a, "text": t} for n, (a, t) in chosen.items()]
            return json.dumps({"decisions": rows})
        rows = [
            {
                "passage": int(number),
                "request": f"{topics[int(number)]} {fresh_words(request, f'{number} {at}')}",
                "checks": [f"It says CODE-{topics[int(number)]}"],
            }
            for cases, number in re.findall(r"(\d+) for passage (\d+)", tagged(request, "order"))
            for at in range(int(cases))
        ]
        return json.dumps({"cases": rows})

    def act(request):
        topic = request.said[0].split()[0]
        link = re.search(rf"On {topic}, read \[(\S+)\]", request.system)
        if request.tools and not request.results and (link or "notes.md" in request.user):
            return Use("read", path=link[1] if link else "notes.md")
        is_known = f"CODE-{topic}" in request.text or topic in knows
        return f"CODE-{topic}" if is_known and not forgets(request) else "No idea."

    ours = judge_by(lambda rubric, answer: rubric.split()[-1] in answer)
    model.reflection, model.task = reflect, act
    model.judge = lambda r: ours(r) if is_screening(r) or "CODE-" in rubrics(r)[0] else fair_judge(r)
