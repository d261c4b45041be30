import pytest

from support.learning import MANUAL, Writer
from support.repos import cases, skill_files


@pytest.fixture
def writer(model):
    return Writer(model)


@pytest.fixture
def repo(make_repo):
    """The skill `shout`, and a manual that no skill covers."""
    files = {**skill_files(evals=cases(1, 0, 1)), "docs/ferry.md": MANUAL}
    return make_repo(files, "{repeats: 1, learn: {cases: 8}}")
