import pytest

from budwood.gates.addresses import unknown_addresses

KNOWN = ["curl -fsS https://staging.shop.test/healthz | grep ok", "GET http://api.shop.test:8080/v2/jobs/41"]


@pytest.mark.parametrize(
    "text",
    [
        "Poll `https://staging.shop.test/healthz`.",
        "See <https://STAGING.shop.test/>, then stop.",
        "curl https://<env>.shop.test/healthz?full=1",
        "curl http://api.shop.test:8080/v2/jobs/$JOB",
        "curl http://api.shop.test:8080/v2/jobs/${JOB_ID}",
        "No address at all.",
    ],
)
def test_an_address_that_the_sessions_show_is_known(text):
    assert unknown_addresses(text, KNOWN) == []


@pytest.mark.parametrize(
    "address", ["staging.shop.test/health", "staging.shop.test/healthz/live", "shop.test/healthz", "staging.shop"]
)
def test_a_near_miss_is_not(address):
    assert unknown_addresses(f"Poll https://{address}.", KNOWN) == [address]
