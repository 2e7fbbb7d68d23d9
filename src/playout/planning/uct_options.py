"""The options of the search: as they are checked, and as `plan` declares them."""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta, Struct


class UctOptions(Struct, frozen=True, kw_only=True):
    """The ranges and defaults of `PlanKeywords`."""

    simulations: Annotated[int, Meta(ge=1, le=10**7)] = 400
    depth: Annotated[int, Meta(ge=1, le=10**4)] = 7
    rollout: Annotated[int, Meta(ge=0, le=10**6)] = 5
    selection: Literal["argmax", "softmax"] = "argmax"
    exploration: Annotated[float, Meta(ge=0, le=1000)] = 2.0
    temperature: Annotated[float, Meta(gt=0, le=1000)] = 0.1
    widening: Annotated[float, Meta(gt=0, le=1)] = 0.5
    breadth: Annotated[float, Meta(ge=0, le=1000)] = 0.0


class PlanKeywords(TypedDict, total=False):
    """The options of the search, with `plan`'s defaults.

    Attributes:
        simulations: From each state (400).
        depth: Of the tree, the paper's d (7).
        rollout: The policy's steps from a leaf before the value counts, the paper's h (5).
        selection: Among the upper confidence bounds ("argmax").
        exploration: The weight of the bounds' bonus (2).
        temperature: Of the selection "softmax" (0.1).
        widening: An action may have as many different successors as its visits to this power (0.5).
        breadth: Above 0, a node below the root tries only this many actions times the square root
            of its visits, starting with the action that led to it. Trees then get deeper where
            actions are many (0).
    """

    simulations: int
    depth: int
    rollout: int
    selection: Literal["argmax", "softmax"]
    exploration: float
    temperature: float
    widening: float
    breadth: float
