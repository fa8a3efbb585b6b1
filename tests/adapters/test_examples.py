import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest

import vendostore
from tests.support.servers import ROOT
from tests.support.waiting import wait_until

EXAMPLES = ROOT / "examples"
PRINTS = {
    "openai_agents_session.py": "Noted.\nYour order is A1.\n4 items saved\n",
    "openai_agents_approvals.py": "1 waiting in the inbox\nRefunding A1\nThat is settled.\n",
    "pydantic_ai_agent.py": "Refunding A1\nThat is settled. 6 messages saved\n",
    "langgraph_retrieval.py": "Answer from this note: Order A1 arrived three days late.\n",
}


@pytest.mark.parametrize("name", PRINTS)
def test_an_example_runs_with_no_api_key(store, name, monkeypatch, capsys):
    for variable in ("MODEL", "OPENAI_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(vendostore, "open", lambda subject: store)

    def approve_until_done():
        for question in store.elicitation.list(status="pending").items:
            store.elicitation.publish_result(question.id, None, {"status": "accept"})
        return running.done()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(runpy.run_path, str(EXAMPLES / name), run_name="__main__")
        wait_until(approve_until_done, timeout=120)
    running.result()
    assert capsys.readouterr().out == PRINTS[name]


@pytest.mark.parametrize("name", PRINTS)
def test_an_example_is_under_30_lines(name):
    assert len((EXAMPLES / name).read_text().splitlines()) < 30
