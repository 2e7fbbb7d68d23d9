"""Maps from a checkout of microRTS that is named once."""

import shutil
from pathlib import Path

import pytest

import playout
from playout import InputError
from playout.microrts.formats import archive


@pytest.fixture(autouse=True)
def _checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLAYOUT_CACHE", str(tmp_path / "cache"))
    playout.convert("generated9x9-1", "py/gym_microrts/microrts/maps/walls9x9.xml")
    playout.convert("generated8x8-1", "py/gym_microrts/microrts/maps/8x8/empty8x8.xml")


@pytest.mark.parametrize(
    "named", ["py", "py/gym_microrts/microrts", "py/gym_microrts/microrts/maps"]
)
def test_its_maps_load_by_name_and_by_path_from_anywhere(named, monkeypatch):
    assert playout.fetch(maps=named) == Path("py/gym_microrts/microrts/maps").resolve()
    assert not archive.is_fetched()
    monkeypatch.chdir("cache")
    for name in ("walls9x9", "WALLS9x9", "maps/walls9x9.xml", Path("./maps/walls9x9.xml")):
        assert playout.load_state(name).width == 9
        assert playout.play("passive", "passive", name, max_cycles=1).map == "walls9x9"
        assert playout.view(name).data["width"] == 9
        assert playout.convert(name, "copy.map") == "map"
    assert playout.load_state("maps/8x8/empty8x8.xml").width == 8


def test_the_error_says_how_to_get_a_map():
    def refused(cause):
        for name in ("barricades24x24", "maps/barricades24x24.xml"):
            with pytest.raises(InputError, match=cause):
                playout.load_state(name)

    refused("`playout fetch` brings most.*`playout fetch --maps FOLDER`")
    archive.folder().mkdir(parents=True)
    (archive.folder() / archive.ARCHIVE).touch()
    refused("archive lacks.*`playout fetch --maps FOLDER`")
    with pytest.raises(InputError, match="'other'; `playout list` has the names"):
        playout.load_state("other")
    playout.fetch(maps="py")
    refused("looked for in .*microrts")
    shutil.rmtree("py")
    refused("are gone.*`playout fetch --maps FOLDER`")


def test_a_file_here_comes_first_then_the_checkout_then_the_archive():
    playout.convert("generated10x10-1", archive.folder() / "maps/walls9x9.xml")
    assert playout.load_state("maps/walls9x9.xml").width == 10
    playout.fetch(maps="py")
    assert (
        playout.load_state("maps/walls9x9.xml").width == playout.load_state("walls9x9").width == 9
    )
    playout.convert("generated11x11-1", "maps/walls9x9.xml")
    assert playout.load_state("maps/walls9x9.xml").width == 11


def test_a_bundled_map_needs_no_source():
    assert playout.load_state("maps/16x16/basesWorkers16x16A.xml").width == 16


@pytest.mark.parametrize("named", ["absent", "other"])
def test_a_wrong_folder_is_refused_and_the_earlier_one_stays(named):
    playout.fetch(maps="py")
    playout.convert("original", "other/table.xml")
    with pytest.raises(InputError, match=named):
        playout.fetch(maps=named)
    assert playout.load_state("walls9x9").width == 9
