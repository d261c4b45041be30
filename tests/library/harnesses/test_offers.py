"""Trigger cases offer each skill as an agent offers it."""

from support.folders import skill
from support.repos import skill_files

WANTED = [{"id": number, "prompt": f"Say word {number}", "should_trigger": True} for number in range(6)]
HIDDEN = "disable-model-invocation: true\n"


def test_when_to_use_is_offered_and_a_skill_that_only_a_person_may_invoke_is_not(make_repo, model):
    model.task = lambda request: '{"skill": "shout"}' if "For loud words" in request.text else '{"skill": "none"}'
    repo = make_repo(
        {
            **skill_files(text=skill("shout", more="when_to_use: For loud words.\n"), evals=WANTED),
            "skills/mail/SKILL.md": skill("mail", more="when_to_use: For letters.\n"),
            "skills/deploy/SKILL.md": skill("deploy", more=HIDDEN),
        }
    )
    repo.commit({"skills/shout/SKILL.md": skill("shout")})

    assert repo.run("compare", "HEAD~1", "HEAD").status == 1
    assert all("- mail: Helps with mail. - For letters." in request.text for request in model.requests)
    assert not any("deploy" in request.text for request in model.requests)


def test_hiding_a_skill_that_should_trigger_is_a_regression(make_repo, model):
    model.task = lambda request: '{"skill": "shout"}'
    repo = make_repo(skill_files(text=skill("shout"), evals=WANTED))
    repo.commit({"skills/shout/SKILL.md": skill("shout", more=HIDDEN)})

    assert repo.run("compare", "HEAD~1", "HEAD").status == 1
    assert "keeps agents from picking it" in repo.run("check").out
