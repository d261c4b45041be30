"""`budwood compare`, on changes that people make."""

from support.repos import RULE, cases, learnable, skill, skill_files

SKILL = "skills/shout/SKILL.md"
GOOD, REWORDED = (skill(body=f"Repeat the word that you are given.\n{RULE}\n{more}") for more in ("", "Thanks.\n"))


def compare(repo, files, *options):
    repo.commit(files)
    return repo.run("compare", "HEAD~", "HEAD", *options)


def verdicts(ran):
    return {result["name"]: result["verdict"] for result in ran.json["results"]}


def test_a_change_cannot_pass_by_weakening_its_cases_or_settings(model, make_repo):
    learnable(model)
    repo = make_repo(skill_files(text=GOOD))
    weak = [{**case, "assertions": [{"type": "icontains", "value": "word"}]} for case in cases()]

    ran = compare(repo, {**skill_files(evals=weak), ".github/budwood.yml": "repeats: 1"}, "--json")

    (result,) = ran.json["results"]
    facts = [result[field] for field in ("kind", "name", "verdict", "before", "after", "cases")]
    assert (ran.status, facts) == (1, ["skill", "shout", "regressed", 1, 0, 24])
    assert len(model.requests) == 24 * 2 * 2 and "changes cases or settings" in ran.json["notes"][0]
    assert repo.branches == ["main"]


def test_a_change_that_does_nothing_is_safe_only_when_the_cases_could_have_shown_a_drop(model, make_repo):
    learnable(model)
    many, few = (make_repo(skill_files(text=GOOD, evals=cases(n, 0, 0)), name=str(n)) for n in (30, 6))

    assert compare(many, {SKILL: REWORDED}).out.startswith("**No regression:")
    assert compare(few, {SKILL: REWORDED}).out.startswith("**Inconclusive:")


def test_among_few_cases_one_that_is_confirmed_broken_is_a_regression(model, make_repo):
    model.task = lambda r: r.user if "Thanks" in r.system and r.user.endswith("2") else r.user.upper()
    few, many = (make_repo(skill_files(text=GOOD, evals=cases(n, 0, 0)), name=str(n)) for n in (4, 20))

    ran = compare(few, {SKILL: REWORDED})

    assert ran.status == 1 and "fresh repeats confirm that `train-2` broke" in ran.out
    assert compare(many, {SKILL: REWORDED}).status == 0


def test_a_case_that_fails_by_chance_is_not_broken(model, make_repo):
    def twice_unlucky(request):
        unlucky = [r for r in model.requests if "Thanks" in r.system and r.user.endswith("2")]
        return request.user if request in unlucky and len(unlucky) <= 2 else request.user.upper()

    model.task = twice_unlucky

    ran = compare(make_repo(skill_files(text=GOOD, evals=cases(4, 0, 0))), {SKILL: REWORDED}, "--json")

    assert (ran.status, verdicts(ran), ran.json["results"][0]["after"]) == (0, {"shout": "no_gain"}, 0.75)


def neighbourly(make_repo):
    echo = skill_files("echo", skill("echo", "Use the `shout` skill first.\n"), cases(word="echo"))
    idle = {"skills/idle/SKILL.md": skill("idle", "See the `shout` skill.\n")}
    return make_repo({**skill_files(text=GOOD), **echo, **idle, **skill_files("stranger", evals=cases(word="far"))})


def test_a_change_that_breaks_a_neighbour_is_a_regression(model, make_repo):
    model.task = lambda r: r.user if "Thanks" in r.system and "echo" in r.user else r.user.upper()

    ran = compare(neighbourly(make_repo), {SKILL: REWORDED})

    assert ran.status == 1 and "Adjacent regressions: 1 among 1 related skill measured." in ran.out
    assert "`echo`: 100% to 0% on 24 cases" in ran.out and "Related skills that have no usable cases: `idle`" in ran.out
    assert not any("far" in request.user for request in model.requests)


def test_a_neighbour_that_needs_many_more_tokens_is_a_regression(model, make_repo):
    model.task = lambda r: r.user.upper() * (3 if "Thanks" in r.system and "echo" in r.user else 1)

    ran = compare(neighbourly(make_repo), {SKILL: REWORDED})

    assert ran.status == 1 and "makes a related skill slower or wordier" in ran.out


def test_a_lost_name_is_rejected_and_a_moved_skill_is_still_measured(model, make_repo):
    learnable(model)
    repo = make_repo(skill_files(text=GOOD))
    assert verdicts(compare(repo, {SKILL: GOOD.replace("name: shout\n", "")}, "--json")) == {"shout": "rejected"}
    repo.commit({SKILL: GOOD})

    ran = compare(repo, {SKILL: None, "library/shout/SKILL.md": skill()}, "--json")

    assert verdicts(ran) == {"shout": "regressed"}


def test_what_cannot_be_measured_is_said_and_costs_nothing(model, make_repo):
    repo = make_repo({SKILL: skill()})

    unrelated = compare(repo, {"README.md": "Hello", "skills/new/SKILL.md": skill("new")})
    no_cases = compare(repo, {SKILL: GOOD}, "--json")

    assert (unrelated.status, no_cases.status, verdicts(no_cases), model.requests) == (0, 2, {"shout": "errored"}, [])
    assert "New, so not measured: `new`." in unrelated.out and "no cases" in no_cases.err
    assert "There is no commit `nowhere`" in repo.run("compare", "main", "nowhere").err


def test_budwoods_own_change_can_show_a_gain_only_on_held_out_cases(model, make_repo):
    learnable(model)
    repo = make_repo()
    branch = repo.run("evolve", "shout", "--json").json["branch"]
    learnable(model, helps=lambda prompt: "holdout" not in prompt)

    (result,) = repo.run("compare", "main", branch, "--json").json["results"]

    assert (result["verdict"], result["after"], result["cases"], result["scored_on"]) == ("no_gain", 0, 24, 12)
