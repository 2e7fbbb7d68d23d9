"""`train`: on a simulator, or on microRTS by self-play."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from playout.api.simulators import RTS, SimulatorSource, is_mdp_file, load_simulator
from playout.learning.demonstrations import Recorder, is_pair_of_arrays
from playout.learning.loop import Destination, Progress
from playout.learning.options import TrainKeywords
from playout.learning.policy_files import PolicySource
from playout.learning.simulator_run import StateSampler, Task
from playout.learning.training import Callback, TrainedPolicy, train_policy
from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, as_path
from playout.runtime.memory import Array
from playout.simulators.validation import ValidatedSimulator

if TYPE_CHECKING:
    from playout.microrts.formats.models import ModelLike
    from playout.microrts.training.self_play_options import SelfPlayKeywords
    from playout.microrts.training.trained_model import TrainedModel
    from playout.moba.duels import MobaReplay

# (observations, actions), or MOBA replays and folders of them.
type DemonstrationSource = tuple[Array, Array] | PathLike | Iterable[PathLike]
# These are evaluated only on demand, so that a signature can be read without importing microRTS.
type _Start = PolicySource | ModelLike
type _Trained = TrainedPolicy | TrainedModel


@overload
def train(  # type: ignore[overload-overlap]
    simulator: Literal["rts"],
    out: PathLike | None = None,
    *,
    initial_policy: ModelLike | None = None,
    progress: Progress | None = None,
    force: bool = False,
    **options: Unpack[SelfPlayKeywords],
) -> TrainedModel: ...


@overload
def train(
    simulator: SimulatorSource,
    out: PathLike | None = None,
    *,
    initial_policy: PolicySource | None = None,
    sample_states: StateSampler | None = None,
    demonstrations: DemonstrationSource | None = None,
    network: object = None,
    callback: Callback | None = None,
    progress: Progress | None = None,
    force: bool = False,
    **options: Unpack[TrainKeywords],
) -> TrainedPolicy: ...


def train(
    simulator: SimulatorSource,
    out: PathLike | None = None,
    *,
    initial_policy: _Start | None = None,
    sample_states: StateSampler | None = None,
    demonstrations: DemonstrationSource | None = None,
    network: object = None,
    callback: Callback | None = None,
    progress: Progress | None = None,
    force: bool = False,
    **options: object,
) -> _Trained:
    """Train a policy and its value by search. NumPy's BLAS is held to one thread meanwhile.

    Args:
        simulator: Anything that `load_simulator` takes. An environment is left as it was. "rts"
            trains microRTS's networks by self-play instead.
        out: A folder that is new, empty or an earlier run. Each round is saved there, and a second
            call goes on from the last one.
        initial_policy: Where learning starts, given as for `evaluate`; by default the simulator's
            own, or else uniform choice. For "rts", a neural model.
        sample_states: From a count and a NumPy generator to that many states to learn from.
        demonstrations: For the algorithm "sl": ([n, features] observations, [n] actions), or MOBA
            replays and folders of them.
        network: Your own Flax module, from a batch of observations to features. The policy and the
            value each get a copy of it, with a last layer of their own.
        callback: It is called with each new round's row of the metrics. If it returns True, the run
            ends there.
        progress: It is called now and then with the work done and its total.
        force: Use `out` even if it holds files that playout did not make.
        **options: Those that `TrainKeywords` lists, or for "rts", `SelfPlayKeywords`.

    Returns:
        The last round's `TrainedPolicy`, unless it measured clearly worse than an earlier one. For
        "rts", a `TrainedModel` for bots.

    Warns:
        NotLearningWarning: The result is not clearly better than the starting policy.

    Raises:
        InputError: An option is unknown or out of range; `out` holds others' files, or a run with
            other settings or another simulator; or networks need the missing extra `train`.
        SimulatorError: The simulator, sampler or starting policy broke its contract.
    """
    if isinstance(simulator, str) and simulator.lower() == RTS:
        from playout.microrts.training.self_play import train_rts

        if any(each is not None for each in (sample_states, demonstrations, network, callback)):
            raise InputError(
                "self-play takes no sample_states, demonstrations, network or callback"
            )
        return train_rts(out, initial_policy, options, progress=progress, force=force)
    loaded = load_simulator(simulator)
    start: Any = initial_policy
    task = Task(
        simulator=ValidatedSimulator(loaded),
        name=_lasting_name(simulator),
        initial_policy=start,
        sample_states=sample_states,
        network=network,
        demonstrations=demonstrations,
        recorder=_moba_recorder(loaded, demonstrations),
    )
    destination = Destination(out, force, inputs=[simulator, initial_policy])
    return train_policy(task, options, destination, progress, callback)


def _lasting_name(simulator: SimulatorSource) -> str | None:
    """One that holds in any working folder."""
    if not isinstance(simulator, str | os.PathLike):
        return None
    return str(as_path(simulator).resolve()) if is_mdp_file(simulator) else os.fspath(simulator)


def _moba_recorder(simulator: Any, source: DemonstrationSource | None) -> Recorder | None:
    """The MOBA's demonstrations come from replays, or else from its scripted AI."""
    moba = sys.modules.get("playout.moba.simulator")
    if not (moba and isinstance(simulator, moba.Moba)) or is_pair_of_arrays(source):
        return None
    from playout.moba.demonstrations import recorded_moves, scripted_moves

    if source is None:
        return lambda seed: scripted_moves(simulator.heroes, seed)
    return lambda seed: recorded_moves(_moba_replays(source))


def _moba_replays(source: Any) -> Iterator[MobaReplay]:
    from playout.microrts.formats.replays import find_games, load_replay
    from playout.moba.duels import MobaReplay

    for path in find_games(source):
        replay = load_replay(path)
        with blame(path):
            if not isinstance(replay, MobaReplay):
                raise InputError("it is no replay of the MOBA")
            replay.verify()
        yield replay
