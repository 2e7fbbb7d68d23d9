import re
import runpy

import pytest

from benchmarks import paper_page
from tests.support import ROOT


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name):
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_own_bot(capsys):
    run("own_bot.py")
    assert "winner=0" in capsys.readouterr().out


def test_informed_search():
    assert run("informed_search.py")["result"].playouts == 2000


def test_the_shop_beats_its_rule_of_thumb_and_the_guide_shows_that_program():
    assert run("stock.py")["result"].lead_over("top up").low > 0
    program = (ROOT / "examples" / "stock.py").read_text().split('"""\n\n', 1)[1]
    assert program in (ROOT / "docs" / "training.md").read_text()


def test_own_bandit_plays_the_papers_pool():
    measure = runpy.run_path(str(ROOT / "examples" / "own_bandit.py"))["measure"]
    tally = measure(playouts=100, maps="OneBaseWorker8x8")
    assert (tally.games, tally.score > 0.5) == (16, True)


def test_masked_ppo_moves_its_policy():
    weights = runpy.run_path(str(ROOT / "examples" / "masked_ppo.py"))["train"](updates=1)
    assert 0 < abs(weights["policy"]).max() < 1


@pytest.mark.parametrize(
    "page", ["README.md", "docs/engine.md", "docs/moba.md", "docs/environments.md"]
)
def test_the_python_in_a_page_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_papers_tables_are_those_of_the_committed_results():
    assert paper_page.PAGE.read_text() == paper_page.page()
