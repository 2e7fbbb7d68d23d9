import re
import runpy
import shlex

import jax
import pytest
import typer

import playout
from benchmarks import paper_page
from playout.cli import app
from playout.envs import MicroRTSVectorEnv
from playout.microrts.bots.registry import BOTS, parse_spec
from playout.runtime.options import read_options
from playout.runtime.statistics import mean_interval
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


@pytest.mark.slow
def test_the_shop_beats_its_rule_of_thumb_and_the_guide_shows_that_program():
    assert run("stock.py")["result"].lead_over("top up").low > 0
    program = (ROOT / "examples" / "stock.py").read_text().split('"""\n\n', 1)[1]
    assert program in (ROOT / "docs" / "training.md").read_text()


@pytest.mark.slow
def test_own_bandit_plays_the_papers_pool():
    measure = runpy.run_path(str(ROOT / "examples" / "own_bandit.py"))["measure"]
    tally = measure(playouts=100, maps="OneBaseWorker8x8")
    assert (tally.games, tally.score > 0.5) == (16, True)


@pytest.mark.slow
def test_masked_ppo_learns_to_earn_more():
    example = runpy.run_path(str(ROOT / "examples" / "masked_ppo.py"))

    def returns(weights):
        env = MicroRTSVectorEnv(
            16, reward_weights=example["REWARD_WEIGHTS"], autoreset_mode="same-step"
        )
        seen, info = env.reset(seed=1)
        totals = 0
        for key in jax.random.split(jax.random.key(0), 200):
            actions, _, _ = jax.device_get(example["act"](weights, seen, info["action_mask"], key))
            seen, rewards, _, _, info = env.step(actions)
            totals += rewards
        return totals

    before, after = (returns(example["train"](updates, games=16)) for updates in (0, 40))
    assert mean_interval(after - before)[0] > 0


@pytest.mark.parametrize(
    "page", ["README.md", "docs/engine.md", "docs/moba.md", "docs/environments.md"]
)
def test_the_python_in_a_page_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_and_links_in_a_page_exist(page):
    text, commands = page.read_text(), typer.main.get_command(app).commands
    for line in re.findall(
        r"^playout .*", "".join(re.findall(r"```sh\n(.*?)```", text, re.S)), re.M
    ):
        _, name, *words = shlex.split(line, comments=True)
        for value in commands[name].make_context(name, words).params.values():
            for spec in value if isinstance(value, tuple | list) else [value]:
                bot, _, given = str(spec).partition(":")
                if bot in BOTS and given and bot != "python":
                    read_options(BOTS[bot].schema, parse_spec(spec)[1])
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_the_plans_in_the_champions_page_play(tmp_path):
    (plans,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/champion.md").read_text(), re.S)
    (tmp_path / "plans.json").write_text(plans)
    assert playout.play("champion:plans=plans.json,playouts=5", "random").winner == 0


def test_the_papers_tables_are_those_of_the_committed_results():
    assert paper_page.PAGE.read_text() == paper_page.page()
