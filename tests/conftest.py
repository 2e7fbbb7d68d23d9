import pytest

import playout


@pytest.fixture(scope="session")
def games():
    """Twelve short recorded games."""
    return [
        playout.play("random-biased", rush, "TwoBasesWorkers8x8", seed, max_cycles=400).replay
        for seed, rush in enumerate(["worker-rush", "light-rush"] * 6)
    ]


@pytest.fixture(scope="session")
def model(games):
    return playout.learn(playout.load_dataset(games), folds=1).model
