"""Tasks for training to be measured on, with their exact solutions where they have any."""

import numpy as np
from numba import njit

import playout


class LostSales:
    """A state is the stock and the three orders on their way. An action is today's order."""

    action_count = 16
    time_limit = 200

    def __init__(self, demand="poisson"):
        self.demand = demand

    def reset(self, count, rng):
        return np.tile([5, 4, 4, 4], (count, 1))

    def step(self, states, actions, rng):
        count = len(states)
        is_poisson = self.demand == "poisson"
        left = states[:, 0] - (
            rng.poisson(5, count) if is_poisson else rng.geometric(1 / 6, count) - 1
        )
        cost = np.maximum(left, 0) + 4 * np.maximum(-left, 0)
        after = np.stack([np.maximum(left, 0) + states[:, 1], *states.T[2:], actions], axis=1)
        return after, -cost.astype(float), np.zeros(count, bool)

    def observe(self, states):
        return states

    def average_cost(self, act=None, most=80):
        """Exactly, by relative value iteration: that of a policy, or else the least."""
        from scipy import stats

        demand = stats.poisson(5) if self.demand == "poisson" else stats.geom(1 / 6, loc=-1)
        stock = np.arange(most)
        chances = demand.pmf(stock[:, None] - stock)  # [stock, what is left]
        chances[:, 0] = demand.sf(stock - 1)
        held = chances @ stock
        costs = held + 4 * (5 - stock + held)
        orders = np.arange(self.action_count)
        shape = most, len(orders), len(orders), len(orders)
        actions = act and act(np.indices(shape).reshape(4, -1).T).reshape(*shape, 1)
        arrived = np.minimum(stock[:, None] + orders, most - 1)
        values = np.zeros(shape)
        for _ in range(300):
            later = np.tensordot(chances, values[arrived], 1)  # [*shape, action]
            later = np.take_along_axis(later, actions, 4)[..., 0] if act else later.min(axis=4)
            change = costs[:, None, None, None] + later - values
            values += 0.7 * (change - change[5, 4, 4, 4])
            if np.ptp(change[:20, :8, :8, :8]) < 1e-5:
                break
        return change[5, 4, 4, 4]


class Knapsack:
    """A state is the room left, the count of items left, and their weights and values."""

    ITEMS = 20
    action_count = 2
    gamma = 1.0

    def reset(self, count, rng):
        weights = rng.integers(5, 50, (count, self.ITEMS))
        values = weights + rng.integers(1, 15, (count, self.ITEMS))
        order = np.argsort(-values / weights, axis=1)
        items = [np.take_along_axis(each, order, 1) for each in (weights, values)]
        return np.hstack([np.tile([150, self.ITEMS], (count, 1)), *items])

    def masks(self, states):
        return np.stack([np.ones(len(states), bool), states[:, 2] <= states[:, 0]], axis=1)

    def step(self, states, actions, rng):
        items = states[:, 2:].reshape(len(states), 2, -1)
        rest = np.zeros_like(items)
        rest[..., :-1] = items[..., 1:]
        room = states[:, 0] - actions * items[:, 0, 0]
        after = np.column_stack([room, states[:, 1] - 1, rest.reshape(len(states), -1)])
        return playout.Transition(after, actions * items[:, 1, 0], after[:, 1] == 0, certain=True)

    def observe(self, states):
        return states

    def optimum(self, state):
        best = np.zeros(state[0] + 1)
        for weight, value in state[2:].reshape(2, -1).T:
            best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
        return best[-1]


_CELLS = np.arange(16).reshape(4, 4)
_LINES = np.array([_CELLS, _CELLS[:, ::-1], _CELLS.T, _CELLS.T[:, ::-1]])  # [action, line, place]


@njit(cache=True, nogil=True)
def _slide(board, action, after):
    reward = 0.0
    after[:] = 0
    for line in _LINES[action]:
        place = 0
        for cell in line:
            if board[cell] == 0:
                continue
            if after[line[place]] == board[cell]:
                after[line[place]] += 1
                reward += 2.0 ** after[line[place]]
                place += 1
            else:
                place += after[line[place]] != 0
                after[line[place]] = board[cell]
    return reward


@njit(cache=True, nogil=True)
def _spawn(board, where, which):
    skipped = int(where * (16 - np.count_nonzero(board)))
    for cell in range(16):
        skipped -= board[cell] == 0
        if skipped < 0:
            board[cell] = 1 + (which < 0.1)
            return


@njit(cache=True, nogil=True)
def _can_move(board, action):
    for line in range(4):
        for place in range(3):
            near = board[_LINES[action, line, place]]
            far = board[_LINES[action, line, place + 1]]
            if far and (near == 0 or near == far):
                return True
    return False


@njit(cache=True, nogil=True)
def _legal_moves(boards):
    masks = np.empty((len(boards), 4), np.bool_)
    for row in range(len(boards)):
        for action in range(4):
            masks[row, action] = _can_move(boards[row], action)
    return masks


@njit(cache=True, nogil=True)
def _move(boards, actions, luck):
    after = np.empty_like(boards)
    rewards = np.empty(len(boards))
    for row in range(len(boards)):
        rewards[row] = _slide(boards[row], actions[row], after[row])
        _spawn(after[row], luck[row, 0], luck[row, 1])
    return after, rewards


class Game2048:
    """A state is the 16 exponents, and a reward is the tiles that a move makes."""

    action_count = 4
    time_limit = 20_000

    def reset(self, count, rng):
        boards = np.zeros((count, 16), np.int8)
        for _ in range(2):
            boards, _ = _move(boards, np.zeros(count, int), rng.random((count, 2)))
        return boards

    def masks(self, states):
        return _legal_moves(states)

    def step(self, states, actions, rng):
        after, rewards = _move(states, actions, rng.random((len(states), 2)))
        return after, rewards, ~_legal_moves(after).any(axis=1)

    def observe(self, states):
        return states


def random_mdp(seed, states=30, actions=4, gamma=0.95):
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.full(states, 0.1), (states, actions))
    return playout.FiniteMdp(moves, rng.random((states, actions)), gamma)
