"""A run of the paper's algorithm, or of one of its baselines."""

from typing import Any

from numpy.random import Generator

from playout.learning.budget import last_round_seconds
from playout.learning.checkpoints import Checkpoint
from playout.learning.demonstrations import read_demonstrations
from playout.learning.episodes import EPISODES_AT_ONCE, Episodes, acting, play_episodes
from playout.learning.loop import Report
from playout.learning.options import TrainOptions
from playout.learning.policy import Policy
from playout.learning.policy_files import policy_in
from playout.learning.rounds import Round
from playout.learning.run_folder import Metrics
from playout.learning.simulator_run import SimulatorRun, Task
from playout.learning.stage import digest_of
from playout.runtime.errors import InputError
from playout.simulators.acting import Actor, Demonstrations

_PAPER_GAMMA = 0.9999  # the highest; the paper's algorithms size their rollouts by it


class PaperRun(SimulatorRun):
    """FBTS, or one of its baselines."""

    def __init__(self, task: Task, options: TrainOptions, is_saved: bool) -> None:
        super().__init__(task, options, is_saved)
        if self.gamma > _PAPER_GAMMA:
            raise InputError(
                f"{options.algorithm} needs a gamma of at most {_PAPER_GAMMA}; lookahead takes 1"
            )
        if options.algorithm == "sl":
            self._demonstrations = self._recorded()
            self.settings["demonstrations"] = digest_of(self._demonstrations[:3])

    def _recorded(self) -> Demonstrations:
        if self.task.recorder:
            return self.task.recorder(self.options.seed)
        return read_demonstrations(self.task.demonstrations, self.simulator)

    def is_out_of_time(self, metrics: Metrics) -> bool:
        return self.budget.is_spent(last_round_seconds(metrics))

    def _learn(
        self, rounds: list[Checkpoint], rng: Generator, report: Report
    ) -> tuple[Policy, dict[str, float], dict[str, Any]]:
        last = policy_in(rounds[-1]) if rounds else None
        work = Round(
            simulator=self.simulator,
            options=self.options,
            gamma=self.gamma,
            actor=last.actor(self.options.play_temperature) if last else self.stage.first_actor,
            sampler=self.stage.sampler,
            policy=last.function if last else None,
            value=last.value_function if last else None,
            rng=rng,
            progress=report,
        )
        if self.options.algorithm == "sl":
            self.simulator.steps = 0 if rounds else self._demonstrations.steps
            work.sl(self._demonstrations)
        else:
            getattr(work, self.options.algorithm)()
        assert work.policy is not None
        return Policy(work.policy, value_function=work.value), work.losses, {}

    def _play(self, actor: Actor, seed: list[int], last_length: float | None) -> Episodes:
        """A resumed run must meet the episodes that it first met, whichever version played them."""
        assert self.options.episodes
        player = acting(self.simulator, actor)
        at_once = 1 if self.simulator.is_unbatched else EPISODES_AT_ONCE
        return play_episodes(
            self.simulator, player, self.options.episodes, self.gamma, seed, at_once
        )
