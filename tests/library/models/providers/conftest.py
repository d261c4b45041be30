import contextlib

import pytest

from support.anthropic import FakeAnthropic
from support.gemini import FakeGemini
from support.responses import FakeResponses


@pytest.fixture
def start(monkeypatch, jobs):
    """Start a stand-in, and set budwood up to use it."""
    with contextlib.ExitStack() as running:

        def start(kind):
            fake = running.enter_context(kind())
            for name, value in {**fake.env, "BUDWOOD_SANDBOX": "process"}.items():
                monkeypatch.setenv(name, value)
            return fake

        yield start


@pytest.fixture(params=[FakeAnthropic, FakeResponses, FakeGemini], ids=lambda kind: kind.provider)
def provider(request, start):
    return start(request.param)


@pytest.fixture
def no_waiting(monkeypatch):
    """Every wait between tries is over at once."""
    for module in ("pace", "provider"):
        monkeypatch.setattr(f"budwood.models.{module}.LONGEST_WAIT_SECONDS", 0)
