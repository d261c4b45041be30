"""`budwood graph`: its links, its Mermaid, and its page in Chromium."""

import shlex

from support.browser import open_page
from support.repos import budwood

HOSTILE = '</script><img src=x onerror=alert(1)> "]; click n0 call alert() `x`'
WORDS = ["billing", "backup", "search", "deploy", "invoice", "cache", "report", "email", "queue", "login"]


def skill(name, description, related=()):
    return f"---\nname: {name}\ndescription: {description}\nrelated_skills: [{', '.join(related)}]\n---\nDo it.\n"


def test_skills_and_entries_are_linked_by_name_and_by_words(make_repo):
    repo = make_repo(
        {
            "skills/ops/deploy/SKILL.md": skill("deploy", "Roll out a service.", ["backup", "absent", "deploy"]),
            "skills/backup/SKILL.md": skill("backup", "Copy the billing database.", ["deploy"]),
            "skills/restore/SKILL.md": skill("restore", "Load the billing database."),
            "memories/MEMORY.md": f"Never deploy on Fridays.\n§\n{HOSTILE}",
            "memories/USER.md": "Likes tea.",
        }
    )

    graph, drawn = repo.run("graph", "--json").json, repo.run("graph").out

    assert [node["id"] for node in graph["nodes"]][3:] == ["memory:memory:0", "memory:memory:1", "memory:profile:2"]
    assert [tuple(edge.values()) for edge in graph["edges"]] == [
        ("backup", "deploy", "related"),
        ("backup", "restore", "words"),
        ("memory:memory:0", "deploy", "words"),
    ]
    assert "n0 --- n1\n" in drawn and 'click n4 href "memories/MEMORY.md?plain=1#L3"' in drawn
    assert '  n4(["#60;#47;script#62;#60;img src#61;x onerror#61;alert#40;1#41;#62; #34;…"])\n' in drawn
    for node, action in ((graph["nodes"][4], "Remove"), (graph["nodes"][0], "Archive")):
        _, *words = shlex.split(node["commands"][action])
        assert budwood(*words[:2], "--repo", repo.path, *words[2:]).status == 0
    assert len(repo.run("graph", "--json").json["nodes"]) == 4


def test_a_page_of_500_nodes_can_be_searched_zoomed_and_followed_to_a_source(make_repo, tmp_path):
    names = [f"{WORDS[n % 10]}-{n}" for n in range(440)]
    files = {f"skills/{name}/SKILL.md": skill(name, "Does one job.", [names[n // 3]]) for n, name in enumerate(names)}
    entries = [HOSTILE, *(f"Run {name} at night." for name in names[100:159])]
    repo, file = make_repo(files | {"memories/MEMORY.md": "\n§\n".join(entries)}), tmp_path / "graph.html"
    assert "500 nodes" in repo.run("graph", "--html", file).err

    with open_page() as page:
        page.goto(file.as_uri())
        boxes = page.locator(".node .mark").evaluate_all("marks => marks.map(m => m.getBoundingClientRect().toJSON())")
        assert len({(round(box["x"]), round(box["y"])) for box in boxes}) == 500
        assert all(0 < box["x"] < 716 and 0 < box["y"] < 800 for box in boxes)

        page.get_by_label("Search").fill("onerror")
        assert page.locator(".node:not(.dim)").count() == 1
        page.locator("#found button").click()
        assert page.locator("#details h2").text_content() == HOSTILE and page.locator("img").count() == 0

        page.get_by_label("Search").fill("cache-415")
        mark = page.locator(".node:not(.dim) .mark")
        page.locator("#found button").click()
        page.keyboard.press("Escape")
        page.get_by_label("Search").fill("cache-415")
        small = mark.bounding_box()["width"]
        mark.hover()
        page.mouse.wheel(0, -900)
        page.wait_for_selector("svg.close")
        assert mark.bounding_box()["width"] > 3 * small
        mark.click()
        assert "budwood skills archive cache-415" in page.locator("#details code").all_text_contents()
        assert page.locator("#found button").all_text_contents() == ["queue-138"]
        assert (
            page.locator("#details a").evaluate("link => link.href")
            == (repo.path / "skills/cache-415/SKILL.md").as_uri()
        )
        assert page.fetched == [file.as_uri()]
