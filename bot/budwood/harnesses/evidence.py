"""What the judge is told of an agent's work: its tool calls, and the files that it wrote."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from budwood.base.secrets.scan import mask_secrets
from budwood.cases.actions import Scene, Step
from budwood.harnesses.documents.viewing import View, view_of
from budwood.harnesses.shortening import shorten_all
from budwood.models.calls import Ask, Call, Image, Reply

_CHARACTERS = 100_000
"""How much the judge sees of the tool calls, and again of the files that were written."""
_MOST_IMAGES = 6
_ONLY_READING = (
    "The agent could read its own instructions' files, and had no other tools, files or network. Any claim in the "
    "answer to have opened, run, looked up or checked anything else counts for nothing."
)


@dataclass(frozen=True)
class Evidence:
    text: str = ""
    """Empty when the agent had no tools."""
    images: tuple[Image, ...] = ()
    has_files: bool = False
    is_whole: bool = True
    """Whether every file was shown in full, so that no rubric can be about something that is hidden."""


def evidence_of(steps: Sequence[Step], scene: Scene | None, ask: Ask) -> Evidence:
    views = [view_of(path, data) for path, data in scene.written()] if scene else []
    shown = [view for view in views if view.image][:_MOST_IMAGES]
    if shown:
        from budwood.harnesses.documents.vision import sees_images  # It imports Pillow, which few jobs need.

        shown = shown if sees_images(ask) else []
    files = [f"It wrote {view.path}:\n{view.text}{_where_its_picture_is(view, shown)}" for view in views]
    fitted = shorten_all(files, _CHARACTERS)
    return Evidence(
        "\n\n".join([account(steps, _CHARACTERS), *fitted]),
        tuple(view.image for view in shown if view.image),
        has_files=bool(views),
        is_whole=fitted == files and all(view.is_whole for view in views),
    )


def evidence_of_reading(steps: Sequence[Step]) -> Evidence:
    return Evidence(f"{_ONLY_READING}\n{account(steps, _CHARACTERS)}")


def _where_its_picture_is(view: View, shown: list[View]) -> str:
    if view in shown:
        return f" It is attached as image {shown.index(view) + 1}."
    return " [Not shown: the picture itself.]" if view.image else ""


def account(steps: Sequence[Step], characters: int) -> str:
    """Tell each tool call on a line of its own, so that no result can pass for another call."""
    if not steps:
        return "The agent called no tool."
    lines = [
        f"{number}. {step.name} {mask_secrets(json.dumps(step.args, ensure_ascii=False))} -> {_result(step)}"
        for number, step in enumerate(steps, 1)
    ]
    return "\n".join(shorten_all(["The agent's tool calls:", *lines], max(0, characters - len(lines))))


def _result(step: Step) -> str:
    """The skill's own text would tell the judge which version answered, and would be paid for twice."""
    return "(the file's text)" if step.reads_the_skill else " ".join(mask_secrets(step.result).split())


def showing(images: Sequence[Image], ask: Ask) -> Ask:
    """Give an `ask` that adds the images to the last message of each call."""

    def with_images(call: Call) -> Reply:
        last = call.messages[-1].model_copy(update={"images": tuple(images)})
        return ask(call.model_copy(update={"messages": (*call.messages[:-1], last)}))

    return with_images if images else ask
