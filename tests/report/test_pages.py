"""The viewer and the reports, in a real browser."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import playout
from playout.report.frames import order_text

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = '</script><img src=x onerror="document.title=1"> {{ 7*7 }} $x^$'


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM) as browser,
    ):
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Open a view or a file, offline. An error in the page fails the test."""
    page, errors = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("requestfailed", lambda request: errors.append(request.url))

    def show(source):
        if hasattr(source, "save"):
            source.save(source := tmp_path / "page.html")
        page.goto(source.as_uri())
        return page

    yield show
    page.close()
    assert not errors


def click_unit(page, state, unit):
    box = page.locator("#board").bounding_box()
    x, y = (unit.x + 0.5) / state.width, (unit.y + 0.5) / state.height
    page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])


def test_the_controls_move_through_a_game(show, games):
    page, end = show(playout.view(games[1])), games[1].cycles
    first_picture = page.locator("#board").screenshot()
    for key, cycle in [
        ("ArrowRight", 1),
        ("Shift+ArrowRight", 11),
        ("ArrowLeft", 10),
        ("End", end),
    ]:
        page.keyboard.press(key)
        expect(page.locator("#clock")).to_have_text(f"cycle {cycle} of {end}")
    assert page.locator("#board").screenshot() != first_picture
    expect(page.locator("aside h2").first).to_have_text(
        "Stock: {} and {}".format(*games[1].end.stocks)
    )
    page.locator("#scrub").fill("100")
    expect(page.locator("#clock")).to_contain_text("cycle 100 ")
    page.locator("#speed").select_option("8")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#speed")).to_have_value("16")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#clock")).to_have_text(f"cycle {end} of {end}")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Pause")


@pytest.mark.parametrize("name", ["game.replay", "game.zip"])
def test_a_unit_shows_the_models_odds_beside_its_order(show, games, model, tmp_path, name):
    playout.save_replay(games[0], tmp_path / name)
    page = show(playout.view(tmp_path / name, model))
    state, orders = next(turn for turn in games[0].turns() if turn[0].time >= 60)
    order = next(each for each in orders if len(state.legal_orders(each.unit)) > 2)
    page.locator("#scrub").fill(str(state.time))
    click_unit(page, state, state.unit(order.unit))
    chance = playout.probabilities(model, state, order.unit)[order]
    expect(page.locator("#details h2").first).to_have_text(
        f"{state.unit(order.unit).type} {order.unit}"
    )
    expect(page.locator(".taken td")).to_have_text(
        [order_text(order), f"{100 * round(chance, 3):.1f}%"]
    )


def test_the_data_holds_every_board_even_in_cycles_without_orders():
    class Once:
        def decide(self, state, player):
            return [] if state.time else playout.make_bot("worker-rush").decide(state, player)

    result = playout.play(Once(), Once(), max_cycles=70)
    units, state = playout.view(result).data["units"], result.replay.initial_state()
    for player in (0, 1):
        state.issue(player, Once().decide(result.replay.initial_state(), player))
    while state.time < 70:
        rows = [[row for row in unit["boards"] if row[0] <= state.time] for unit in units]
        assert [tuple(each[-1][1:]) for each in rows if each] == [
            unit[3:] for unit in state.units()
        ]
        state.step()


def test_a_moba_game_plays(show):
    (replay,) = playout.duel(games=1, heroes=("ranger", "brawler")).replays()
    page = show(playout.view(replay))
    page.keyboard.press("End")
    expect(page.locator("#details table").last).to_contain_text("0% and 0%")
    expect(page.locator("#clock")).to_contain_text(f"step {len(replay.actions)} ")


def test_a_notebook_shows_a_state_inline(show, tmp_path):
    (tmp_path / "cell.html").write_text(playout.load_state("basesWorkers8x8")._repr_html_())
    expect(show(tmp_path / "cell.html").frame_locator("iframe").locator("#clock")).to_have_text(
        "cycle 0 of 0"
    )


def test_a_report_links_to_games_and_names_stay_text(show, tmp_path):
    bots, maps = {HOSTILE: "random", "=rush": "worker-rush"}, {HOSTILE: "basesWorkers8x8"}
    page = show(
        playout.write_report(
            playout.tournament(bots, maps=maps, out=tmp_path / "a #1", replays=True)
        )
    )
    expect(page.locator("td").first).to_have_text("1. =rush")
    expect(page.get_by_role("cell", name=f"2. {HOSTILE}").first).to_be_visible()
    assert page.locator("img").evaluate_all("all => all.map(each => each.naturalWidth > 0)") == [
        True
    ]
    page.get_by_role("link").first.click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#clock")).to_contain_text("cycle 0 of")
    assert (page.title(), page.locator("img").count()) == (HOSTILE, 0)


@pytest.mark.slow
def test_gifs(games, tmp_path):
    for game in (games[0], next(playout.duel(games=1).replays())):
        playout.view(game).save(tmp_path / "game.gif")
        with Image.open(tmp_path / "game.gif") as gif:
            assert 50 < gif.n_frames <= 301
            colours = {colour for _, colour in gif.convert("RGB").getcolors()}
            assert {(0x2A, 0x72, 0xD4), (0xD9, 0x48, 0x2B)} <= colours
