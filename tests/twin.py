"""The rules and the rushes once more, slow and obvious, to compare the kernels with."""

import math
from dataclasses import dataclass
from types import SimpleNamespace

from playout import Kind, Order, Unit

STEPS = [(0, -1), (1, 0), (0, 1), (-1, 0)]


@dataclass
class Running:
    order: Order
    issued: int
    cycles: int


class Twin:
    """A game under a table without chance."""

    def __init__(self, state):
        start = state.position()
        self.table = state.table
        self.width = start.width
        self.height = start.height
        self.terrain = start.terrain
        self.stocks = list(start.stocks)
        self.time = 0
        self.units = {unit.id: SimpleNamespace(**unit._asdict()) for unit in start.units}
        self.running = {}  # by unit ID, in issue order
        self.next_id = max(self.units) + 1
        self.cancellations = 0

    def snapshot(self):
        units = [Unit(**vars(unit)) for unit in self.units.values()]
        running = [
            (key, each.order.kind, each.issued + each.cycles) for key, each in self.running.items()
        ]
        return self.time, tuple(self.stocks), units, running

    def at(self, cell):
        return next((unit for unit in self.units.values() if (unit.x, unit.y) == cell), None)

    def is_open(self, cell):
        x, y = cell
        is_on_map = 0 <= x < self.width and 0 <= y < self.height
        return is_on_map and self.terrain[y * self.width + x] == "0" and not self.at(cell)

    def beside(self, unit, direction):
        return unit.x + STEPS[direction][0], unit.y + STEPS[direction][1]

    def enemies(self, unit):
        return [other for other in self.units.values() if other.player == 1 - unit.player]

    def legal(self, unit):
        spec = self.table[unit.type]
        orders = []
        around = [self.at(self.beside(unit, direction)) for direction in range(4)]
        exits = [direction for direction in range(4) if self.is_open(self.beside(unit, direction))]
        if spec.can_attack:
            for other in around if spec.attack_range == 1 else self.units.values():
                if other in self.enemies(unit) and in_range(
                    unit, other.x, other.y, spec.attack_range
                ):
                    orders.append(Order.attack(unit.id, other.x, other.y))
        for direction, other in enumerate(around):
            if other and spec.can_harvest:
                if not unit.resources and self.table[other.type].is_resource:
                    orders.append(Order.harvest(unit.id, direction))
                if (
                    unit.resources
                    and self.table[other.type].is_stockpile
                    and other.player == unit.player
                ):
                    orders.append(Order.return_load(unit.id, direction))
        for product in spec.produces:
            if self.stocks[unit.player] >= self.table[product].cost:
                orders += [Order.produce(unit.id, direction, product) for direction in exits]
        orders += [Order.move(unit.id, direction) for direction in exits if spec.can_move]
        return [*orders, Order.wait(unit.id)]

    def cycles(self, order):
        spec = self.table[self.units[order.unit].type]
        times = [
            order.cycles,
            spec.move_time,
            spec.harvest_time,
            spec.move_time,
            0,
            spec.attack_time,
        ]
        return max(
            self.table[order.product].produce_time if order.product else times[order.kind], 1
        )

    def cell(self, order):
        if order.kind in (Kind.MOVE, Kind.PRODUCE):
            return self.beside(self.units[order.unit], order.direction)
        return None

    def cost(self, order, player):
        is_paid = order.product and self.units[order.unit].player == player
        return self.table[order.product].cost if is_paid else 0

    def issue(self, player, orders):
        for given in orders:
            is_legal = given in self.legal(self.units[given.unit])
            wanted = given if is_legal else Order.wait(given.unit)
            new = Running(wanted, self.time, self.cycles(given))
            for old in self.running.values():
                same_cell = self.cell(wanted) and self.cell(wanted) == self.cell(old.order)
                total = self.cost(wanted, player) + self.cost(old.order, player)
                if same_cell or (wanted.product and total > self.stocks[player]):
                    self.clash(new, old)
            self.running[given.unit] = new

    def clash(self, new, old):
        if old.issued < self.time:
            losers = [new]
            cycles = 1
        else:
            losers = [new, old]
            cycles = min(new.cycles, old.cycles)
            if self.table.conflicts == 3:
                losers = [losers[self.cancellations % 2]]
                self.cancellations += 1
        for loser in losers:
            loser.order = Order.wait(loser.order.unit)
            loser.cycles = cycles

    def step(self):
        self.time += 1
        due = [
            (self.units[key], each.order)
            for key, each in self.running.items()
            if each.issued + each.cycles <= self.time
        ]
        for unit, order in due:
            self.running.pop(unit.id, None)
            if order.kind != Kind.WAIT:
                self.finish(unit, order, order.target or self.beside(unit, order.direction))

    def finish(self, unit, order, cell):
        spec = self.table[unit.type]
        other = self.at(cell)
        if order.kind == Kind.MOVE:
            unit.x, unit.y = cell
        elif order.kind == Kind.PRODUCE:
            made = self.table[order.product]
            if self.stocks[unit.player] >= made.cost:
                self.stocks[unit.player] -= made.cost
                born = Unit(self.next_id, made.name, unit.player, *cell, made.hp)
                self.units[born.id] = SimpleNamespace(**born._asdict())
                self.next_id = born.id + 1
        elif other is None:
            return
        elif order.kind == Kind.ATTACK:
            other.hp -= spec.min_damage
            self.remove_if(other, other.hp <= 0)
        elif order.kind == Kind.HARVEST and self.table[other.type].is_resource:
            unit.resources = spec.harvest_amount
            other.resources -= spec.harvest_amount
            self.remove_if(other, other.resources <= 0)
        elif order.kind == Kind.RETURN and self.table[other.type].is_stockpile:
            self.stocks[unit.player] += unit.resources
            unit.resources = 0

    def remove_if(self, unit, condition):
        if condition:
            del self.units[unit.id]
            self.running.pop(unit.id, None)

    def committed(self, player):
        return sum(self.cost(each.order, player) for each in self.running.values())

    def reserved(self):
        return {self.cell(each.order) for each in self.running.values()} - {None}

    def fits(self, order, listed=()):
        player = self.units[order.unit].player
        total = self.committed(player) + sum(self.cost(each, player) for each in (order, *listed))
        taken = self.reserved() | {self.cell(each) for each in listed} - {None}
        return self.cell(order) not in taken and not (order.product and total > self.stocks[player])

    def worth(self, player, divide):
        units = [
            (self.table[each.type], each) for each in self.units.values() if each.player == player
        ]
        parts = (10 * u.resources + 40 * t.cost * math.sqrt(divide(u.hp, t.hp)) for t, u in units)
        return 20 * self.stocks[player] + sum(parts) if units else 0


def in_range(unit, x, y, reach):
    return (unit.x - x) ** 2 + (unit.y - y) ** 2 <= reach**2


def distance(cell, other):
    return abs(cell[0] - other.x) + abs(cell[1] - other.y)


def nearest(cell, others):
    return min(others, key=lambda other: distance(cell, other), default=None)


class TwinRush:
    """Every step in every cycle, with a plain A*."""

    def __init__(self, game, player, soldier):
        self.game = game
        self.player = player
        self.soldier = soldier
        self.goals = {}

    def own(self, test):
        units = self.game.units.values()
        return [
            each
            for each in units
            if each.player == self.player and test(self.game.table[each.type])
        ]

    def piles(self):
        return [each for each in self.game.units.values() if self.game.table[each.type].is_resource]

    def set_goals(self):
        game = self.game
        stock = self.game.stocks[self.player]
        trains = [("Barracks", self.soldier)] if self.soldier != "Worker" else []
        if not trains or not self.own(lambda spec: spec.name == "Worker"):
            trains.insert(0, ("Base", "Worker"))
        for maker, product in trains:
            for unit in self.own(lambda spec, maker=maker: spec.name == maker):
                if unit.id not in game.running and stock >= game.table[product].cost:
                    self.goals[unit.id] = ["train", product]
        for unit in self.own(lambda spec: spec.can_attack and not spec.can_harvest):
            if unit.id not in game.running:
                self.attack(unit)

        workers = self.own(lambda spec: spec.can_harvest)
        sites = []
        failed = []
        for building in ["Base"] if self.soldier == "Worker" else ["Base", "Barracks"]:
            is_missing = not self.own(lambda spec, building=building: spec.name == building)
            if workers and is_missing and stock >= game.table[building].cost:
                stock -= game.table[building].cost
                self.build(workers.pop(0), building, sites)
        gatherers = 1 if self.soldier == "Worker" else len(workers)
        for unit in workers[:gatherers]:
            places = self.own(lambda spec: spec.is_stockpile)
            if places and (unit.resources or self.piles()):
                target = nearest((unit.x, unit.y), places if unit.resources else self.piles())
                self.goals[unit.id] = ["gather", target]
            else:
                failed.append(unit)
        for unit in workers[gatherers:] + failed:
            self.attack(unit)

    def attack(self, unit):
        self.goals[unit.id] = ["attack", nearest((unit.x, unit.y), self.game.enemies(unit))]

    def build(self, unit, building, sites):
        if self.goals.get(unit.id, [])[:2] == ["build", building]:
            return
        for r in range(1, max(self.game.width, self.game.height)):
            span = range(-r, r + 1)
            ring = [(i, -r) for i in span] + [(r, i) for i in span]
            for dx, dy in ring + [(i, r) for i in span] + [(-r, i) for i in span]:
                cell = unit.x + dx, unit.y + dy
                if self.game.is_open(cell) and cell not in sites:
                    sites.append(cell)
                    self.goals[unit.id] = ["build", building, cell]
                    return

    def is_finished(self, key, goal):
        if key not in self.game.units or goal[0] == "trained":
            return True
        if goal[0] == "build":
            return self.game.at(goal[2]) is not None
        return goal[0] != "train" and goal[1].id not in self.game.units

    def orders(self):
        game = self.game
        proposals = []
        self.set_goals()
        is_stalled = any(game.committed(player) > game.stocks[player] for player in (0, 1))
        for key, goal in list(self.goals.items()):
            if self.is_finished(key, goal):
                del self.goals[key]
            elif key not in game.running:
                order = self.propose(game.units[key], goal, {game.cell(each) for each in proposals})
                if order and (not game.cell(order) or (game.fits(order) and not is_stalled)):
                    proposals.append(order)
        accepted = []
        for order in proposals:
            accepted += [order] if game.fits(order, accepted) else []
        busy = {order.unit for order in accepted} | set(game.running)
        return accepted + [Order.wait(unit.id) for unit in self.own(bool) if unit.id not in busy]

    def propose(self, unit, goal, claimed):
        game = self.game
        if goal[0] == "train":
            goal[0] = "trained"
            others = self.piles() if game.table[goal[1]].can_harvest else game.enemies(unit)
            cells = {direction: game.beside(unit, direction) for direction in range(4)}
            exits = [
                key
                for key, cell in cells.items()
                if game.is_open(cell) and cell not in game.reserved()
            ]
            exits.sort(
                key=lambda key: min((distance(cells[key], other) for other in others), default=0)
            )
            return Order.produce(unit.id, exits[0], goal[1]) if exits else None
        x, y = goal[2] if goal[0] == "build" else (goal[1].x, goal[1].y)
        reach = game.table[unit.type].attack_range if goal[0] == "attack" else 1
        if not in_range(unit, x, y, reach):
            direction = self.first_step(
                unit, SimpleNamespace(x=x, y=y), reach, claimed | game.reserved()
            )
            return None if direction is None else Order.move(unit.id, direction)
        if goal[0] == "attack":
            return Order.attack(unit.id, x, y)
        if (x, y) == (unit.x, unit.y):  # a worker that is its own stockpile
            return None
        direction = STEPS.index((x - unit.x, y - unit.y))
        if goal[0] == "build":
            return Order.produce(unit.id, direction, goal[1])
        return (Order.return_load if unit.resources else Order.harvest)(unit.id, direction)

    def first_step(self, unit, target, reach, blocked):
        waiting = [((unit.x, unit.y), 0, None)]
        seen = set()
        while waiting:
            best = min(reversed(waiting), key=lambda each: each[1] + distance(each[0], target))
            waiting.remove(best)
            (x, y), cost, first = best
            if in_range(target, x, y, reach):
                return first
            for direction, (dx, dy) in enumerate(STEPS):
                cell = x + dx, y + dy
                if cell not in seen and cell not in blocked and self.game.is_open(cell):
                    seen.add(cell)
                    waiting.append((cell, cost + 1, direction if first is None else first))
        return None
