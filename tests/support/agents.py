"""Running one case in this process, with real tools and a real broker."""

from budwood.artifacts.model import Version
from budwood.base.values import new_run_id
from budwood.cases.model import Case
from budwood.config.operator import Operator
from budwood.harnesses.rollouts import Harness, MeasureJob, Outcomes
from budwood.sandbox.host import Conversation
from budwood.sandbox.launch import choose_sandbox
from budwood.sandbox.protocol import Order
from support.asking import connect

TEXT = "---\nname: notes\ndescription: Keeps notes.\n---\nKeep notes short.\n"
SKILL = Version(kind="skill", main="skills/notes/SKILL.md", files={"skills/notes/SKILL.md": TEXT})


def case(*checks, prompt="Do it.", **fields):
    """Each check is a (type, value) pair."""
    assertions = [{"type": kind, "value": value} for kind, value in checks]
    return Case(id="1", prompt=prompt, assertions=assertions, **fields)


def run_all(cases, version=SKILL, **harness):
    work = [(version, each, str(number)) for number, each in enumerate(cases)]
    return Harness(**harness).run(work, connect()[0])


def run(one, version=SKILL, **harness):
    return run_all([one], version, **harness)[0]


def measure_in_container(harness, cases, seconds=60):
    """Run each case once, in the image that the environment names."""
    job = MeasureJob(harness=harness, sides={"only": SKILL}, cases=cases, repeats=1, attempt="")
    sandbox = choose_sandbox(Operator(), may_fall_back=False)
    if harness.real:
        sandbox = sandbox.for_agent(harness.real.name, harness.real.cli.pinned, Operator())
    with sandbox.start(new_run_id(), seconds) as process:
        result = Conversation(process, connect()[1], "job").run(Order.of(job), lambda: None)
    return [repeats[0] for repeats in Outcomes.model_validate(result).by_side["only"]]
