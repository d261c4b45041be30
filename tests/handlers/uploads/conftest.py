import pytest

from budwood_handlers.store import repositories
from support.uploads import Issuer, serving


@pytest.fixture(autouse=True)
def issuer(_own_environment, monkeypatch):
    """No test reaches GitHub's own issuer, even when the suite runs in Actions."""
    issuer = Issuer()
    with serving(issuer.app) as issuer.url:
        monkeypatch.setenv("BUDWOOD_OIDC_ISSUER", issuer.url)
        monkeypatch.delenv("ACTIONS_ID_TOKEN_REQUEST_URL", raising=False)
        yield issuer


@pytest.fixture
def repo(world):
    repo = world.repo_with_skill()
    world.finish_jobs()
    repositories.remember(world.database, world.ref(repo))
    return repo
