"""Uploads to the App as an operator runs it."""

import re
from base64 import b64decode

import pytest
import requests

from budwood_handlers.store.database import open_database
from support.repos import budwood
from support.uploads import KEY, LOGIN, bearer, dump, transcript


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_nothing_unredacted_is_kept_of_a_trace_that_is_uploaded_or_pasted(service, tmp_path, monkeypatch):
    repo = service.repo_with_skill()
    service.serve()
    for name, value in service.env.items():
        monkeypatch.setenv(name, value)
    token = budwood("token", "acme/skills").out.strip()
    monkeypatch.setenv("BUDWOOD_TOKEN", token)
    (tmp_path / "one.jsonl").write_bytes(transcript())
    url, headers = f"{service.url}/traces", bearer(token)

    assert "1 new" in budwood("upload", tmp_path / "one.jsonl", "--url", service.url).out
    assert requests.post(url, iter([transcript(turns=3)]), headers=headers).json()["grown"] == 1
    assert requests.post(url, files={"file": b"a,b"}, headers=headers).status_code == 400
    issue = repo.open_issue("Wrong dates", f"```\n{transcript('s2').decode()}```")
    service.wait_until(lambda: service.said(issue))
    service.finish_jobs()

    assert len(requests.get(url, headers=headers).json()["sessions"]) == 2
    assert service.metric('budwood_jobs{kind="watch",state="done"}') == 3
    database = open_database(service.database_url)
    rows = dump(database)
    database.dispose()
    # The queue keeps a job's arguments as base64 of a pickle.
    queued = "".join(b64decode(text).decode("latin-1") for text in re.findall(r"'(gA[\w+/]{50,}=*)'", rows))
    assert "Wrong dates" in queued
    assert not [text for text in (KEY, LOGIN, token) if text in rows + queued + service.log_text]
