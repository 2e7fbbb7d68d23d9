"""Old runs are reported without playing, and users' files beside a tournament are left alone."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import playout
from playout import InputError, Sprt, load_results, load_tournament, tournament
from playout.cli import app
from playout.microrts.arena.results import settings_of
from tests.support import ROOT

BRIEF = {"maps": "basesWorkers8x8", "max_cycles": 5}


def run(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).stdout


@pytest.fixture
def old_run(tmp_path):
    """A folder of the first release."""
    shutil.copy(ROOT / "tests/formats/stored/results.parquet", tmp_path)
    (tmp_path / "settings.json").write_text(json.dumps(settings_of(load_results(tmp_path))))
    return tmp_path


def test_an_old_run_is_refused_and_reported_as_it_is(old_run):
    before = {path: path.read_bytes() for path in old_run.iterdir()}
    with pytest.raises(InputError, match=r"playout=0\.1\.0.*`playout report "):
        tournament(["worker-rush", "random"], maps="OneBaseWorker8x8", out=old_run)
    assert "1.000 (0.40-1.00)" in run("report", old_run)
    assert "worker-rush" in (old_run / "report.html").read_text()
    assert len((old_run / "results.csv").read_text().splitlines()) == 5
    summary = json.loads(run("report", old_run, "--json", "--sprt", 0, 30))
    assert (summary["test"]["bot"], summary["test"]["pairs"]) == ("worker-rush", 2)
    assert {path: path.read_bytes() for path in before} == before


def test_an_old_runs_scripts_are_known_to_be_exact(old_run):
    settings = json.loads((old_run / "settings.json").read_text())
    assert not load_tournament(old_run).standings.tally("random").is_exact
    settings["bots"]["random"] = settings["bots"]["worker-rush"]
    (old_run / "settings.json").write_text(json.dumps(settings))
    assert load_tournament(old_run).standings.tally("random").is_exact


def test_a_report_has_the_runs_own_figures_and_verdict(tmp_path):
    bots, test = ["random", "random-biased"], Sprt(-50, 0)
    played = tournament(bots, maps="basesWorkers8x8", games=200, sprt=test, out=tmp_path)
    for source in (tmp_path, tmp_path / "results.parquet"):
        loaded = load_tournament(source)
        assert (loaded.verdict, loaded.ratings) == (played.verdict, played.ratings)
    assert played.verdict.accepted == "H0"


def test_a_report_needs_games(tmp_path):
    with pytest.raises(InputError, match="holds no tournament"):
        load_tournament(tmp_path)


def test_users_files_in_a_tournaments_folder_stay(tmp_path):
    tournament(["random", "passive"], out=tmp_path, **BRIEF)
    theirs = [tmp_path / name for name in ("parts/mine.parquet", "report.html", "bot.py")]
    for path in theirs:
        path.write_text("mine")
    result = tournament(["random", "passive"], games=2, out=tmp_path, **BRIEF)
    with pytest.raises(InputError, match=r"report\.html: it exists and is not"):
        playout.write_report(result)
    for path in (theirs[2], tmp_path / "results.parquet"):
        with pytest.raises(InputError, match="is not a tournament's CSV"):
            playout.export_csv(result.games, path)
    assert [path.read_text() for path in theirs] == ["mine"] * 3
    assert len(load_results(tmp_path)) == 4


def test_outputs_are_checked_before_any_game(tmp_path):
    with pytest.raises(InputError, match="another output"):
        run(
            "tournament",
            "random",
            "passive",
            "--out",
            tmp_path,
            "--csv",
            tmp_path / "results.parquet",
        )
    (tmp_path / "settings.json").write_text("{}")
    with pytest.raises(InputError, match=r"it holds settings\.json and is not a tournament"):
        tournament(["random", "passive"], out=tmp_path, **BRIEF)
    assert [path.name for path in tmp_path.iterdir()] == ["settings.json"]
    assert len(tournament(["random", "passive"], out=tmp_path, force=True, **BRIEF).games) == 2
