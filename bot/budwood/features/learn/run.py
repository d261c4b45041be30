"""From sources, or from a lesson in traces, to one measured skill, patch or fact."""

from budwood.features.learn.fact import FactLearner
from budwood.features.learn.request import LearnRequest
from budwood.features.learn.skill import SkillLearner
from budwood.ledger.record import Run
from budwood.pipeline.environment import Environment
from budwood.pipeline.run import run_attempt


def learn(environment: Environment, request: LearnRequest) -> Run:
    material = request.material
    has_more = material.update or any(source.text.strip() for source in material.sources)
    begin = FactLearner if material.lesson and material.lesson.memory and not has_more else SkillLearner
    return run_attempt(environment, request.base, lambda context: begin(context, request))
