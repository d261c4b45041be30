"""`app.yml` asks for what the code uses, and for nothing more."""

import ast
from pathlib import Path

import budwood_handlers
from budwood_handlers import dispatch
from budwood_handlers.flows import load_flows
from budwood_handlers.github.manifest import read_manifest
from fake_github.auth import LEVELS
from fake_github.routing import ROUTES
from support.app import MANIFEST

HANDLERS = Path(budwood_handlers.__file__).parent
GIT_PUSH = ("contents", "write")


def text_of(node):
    """Give a literal, with 1 for each part that is computed."""
    if isinstance(node, ast.JoinedStr):
        return "".join(part.value if isinstance(part, ast.Constant) else "1" for part in node.values)
    return node.value if isinstance(node, ast.Constant) else None


def requests_in_the_code():
    for file in (file for folder in ("flows", "github", "jobs") for file in (HANDLERS / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            name = getattr(node.func, "attr", "") if isinstance(node, ast.Call) else ""
            if name == "graphql":
                yield "POST /graphql"
            elif name in ("call", "_call", "pages"):
                method, path = ("GET", text_of(node.args[0])) if name == "pages" else map(text_of, node.args[:2])
                # The client itself passes on what it is given. Anywhere else, a request must be there to read.
                if file.name in ("api.py", "app.py", "client.py") and path in (None, "/repos/11", "1/graphql"):
                    continue
                assert method and path, f"{file}:{node.lineno}"
                is_whole = path.startswith(("/app", "/installation/"))
                yield f"{method} {path if is_whole else '/repos/o/r' + path.removeprefix('/repos/1')}"


def needed_for(request):
    """The fake's routes say what each needs, as GitHub's reference does."""
    route = next((route for route in ROUTES if route.pattern.fullmatch(request)), None)
    assert route, f"{request} is not a route of the fake"
    if route.needs is None:
        level = "read" if request.startswith("GET") else "write"
        return [("pull_requests", level), ("issues", level)] if "/issues" in request else [("pull_requests", level)]
    return [tuple(route.needs.split(":"))] if ":" in route.needs else []


def test_it_grants_every_call_in_the_code_and_no_more():
    requests = set(requests_in_the_code())
    needed = {GIT_PUSH, *(need for request in requests for need in needed_for(request))}

    assert {"PUT /repos/o/r/pulls/1/merge", "POST /repos/o/r/labels", "GET /app/hook/deliveries"} <= requests
    assert dict(sorted(needed, key=lambda need: LEVELS[need[1]])) == MANIFEST["default_permissions"]


def test_it_subscribes_to_every_event_that_has_a_handler_and_no_more():
    load_flows()

    assert sorted({event for event, _ in dispatch._handlers}) == sorted(MANIFEST["default_events"])


def test_setup_registers_this_very_file():
    assert read_manifest().model_dump(mode="json") == MANIFEST
