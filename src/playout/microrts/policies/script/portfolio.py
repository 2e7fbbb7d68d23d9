"""The plans that a champion starts from, and expects to meet."""

import re

import numpy as np

from playout.microrts.formats.bundle import bundled_files
from playout.microrts.formats.plans import read_plans, write_plans
from playout.microrts.policies.script.plans import SPANS, plain_plan
from playout.runtime.errors import InputError, blame, choose_name, find_name, whole_number
from playout.runtime.files import PathLike, locate
from playout.runtime.memory import Array

BUNDLED_PLANS = bundled_files("plans")
MAX_PLANS = 256
_DECIMALS = 2
_PLACE = re.compile(r"\d{1,9}")


def load_portfolio(source: PathLike) -> Array:
    """[plan, number], from a bundled name or a file. A number that is left out is the plain one."""
    return np.array(list(_load(source).values()))


def load_plan(source: PathLike, which: str | int) -> Array:
    """[number]: one plan of a portfolio, by its name or else by its place from 1."""
    plans = _load(source)
    if find_name(str(which), plans) is None and _PLACE.fullmatch(str(which).strip()):
        return list(plans.values())[whole_number("plan", int(which), 1, len(plans)) - 1]
    return plans[choose_name("plan", str(which), plans)]


def _load(source: PathLike) -> dict[str, Array]:
    path = locate("file of plans", source, BUNDLED_PLANS)
    with blame(path):
        plans = read_plans(path)
        whole_number("the number of plans", len(plans), 1, MAX_PLANS)
        return {name: _checked(name, numbers) for name, numbers in plans.items()}


def _checked(plan: str, numbers: dict[str, float]) -> Array:
    with blame(f"plan {plan}"):
        known = {choose_name("number", name, SPANS): value for name, value in numbers.items()}
        for name, value in known.items():
            low, high, _ = SPANS[name]
            if not low <= value <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {value}")
        return plain_plan(**known)


def save_portfolio(path: PathLike, plans: dict[str, Array], *, force: bool = False) -> None:
    rounded = {name: plan.astype(float).round(_DECIMALS).tolist() for name, plan in plans.items()}
    named = {name: dict(zip(SPANS, row, strict=True)) for name, row in rounded.items()}
    write_plans(path, named, force=force)
