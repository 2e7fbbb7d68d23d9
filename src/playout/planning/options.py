"""The options of the search: as they are checked, and as `plan` declares them."""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta, Struct

from playout.runtime.errors import MAX_DURATION

DEFAULT_SIMULATIONS = 400
MAX_SIMULATIONS = 10**7
UCT_OPTIONS = frozenset({"temperature", "widening", "breadth"})  # which mean nothing to "prior"


class SearchOptions(Struct, frozen=True, kw_only=True):
    """The ranges and defaults of `PlanKeywords`."""

    simulations: Annotated[int, Meta(ge=1, le=MAX_SIMULATIONS)] = DEFAULT_SIMULATIONS
    ms: Annotated[float, Meta(gt=0, le=MAX_DURATION)] | None = None
    peek: bool = False
    depth: Annotated[int, Meta(ge=1, le=10**4)] = 7
    rollout: Annotated[int, Meta(ge=0, le=10**6)] = 5
    selection: Literal["prior", "argmax", "softmax"] = "argmax"
    exploration: Annotated[float, Meta(ge=0, le=1000)] = 2.0
    temperature: Annotated[float, Meta(gt=0, le=1000)] = 0.1
    widening: Annotated[float, Meta(gt=0, le=1)] = 0.5
    breadth: Annotated[float, Meta(ge=0, le=1000)] = 0.0


class TreeKeywords(TypedDict, total=False):
    """The options of the search, with `plan`'s defaults.

    Attributes:
        simulations: From each state (400).
        depth: Of the tree, the paper's d (50 with "prior", and otherwise 7).
        rollout: The policy's steps from a leaf before the value counts, the paper's h (5; up to 50
            for a policy with no value).
        selection: "prior" follows the policy, and is the default when there is one. "argmax" is
            plain UCT, and "softmax" draws by its bounds.
        exploration: The weight of an action's bonus for having few visits (2).
        temperature: Of the selection "softmax" (0.1).
        widening: In UCT, an action may have as many different successors as its visits to this
            power (0.5).
        breadth: In UCT, above 0, a node below the root tries only this many actions times the
            square root of its visits, starting with the action that led to it. Trees then get
            deeper where actions are many (0).
    """

    simulations: int
    depth: int
    rollout: int
    selection: Literal["prior", "argmax", "softmax"]
    exploration: float
    temperature: float
    widening: float
    breadth: float


class PlanKeywords(TreeKeywords, total=False):
    """The options of the search in `plan` and `evaluate`: those of `TreeKeywords`, and two more.

    Attributes:
        ms: The milliseconds for all the states together, in place of `simulations`. With both, the
            search ends at whichever comes first.
        peek: Let the search see luck that a state stores but its observation hides (false).
    """

    ms: float
    peek: bool
