"""The sentences of a protocol, which its text and its page share."""

from collections.abc import Iterator
from typing import Any

from afakit._reports.outcomes import short
from afakit._reports.protocol.steps import Protocol, Step

MAX_RECALLS = 5


def title(protocol: Protocol) -> str:
    targets = ", ".join(protocol["targets"])
    return f"Protocol for {targets}" if targets else "Protocol"


def action(step: Step) -> str:
    """What to do at a step that is not an end."""
    feature = step["feature"]
    if not step["measure"]:
        return f"Look at {feature}"
    return f"Measure {', then '.join(step['measure'])}: price {step['price']:g}"


def condition(step: Step, branch: dict[str, Any]) -> str:
    return f"If {step['feature']} {branch['when']}"


def share(step: Step) -> str:
    if 0 < step["share"] < 0.001:
        return "under 0.1% of cases"
    return f"{step['share']:.1%} of cases"


def _overall(found: dict[str, Any]) -> str:
    if found["metric"] == "rmse":  # it is in the target's unit, and may be of any size
        return f"RMSE {short(found['value'])}"
    return f"{found['metric']} {found['value']:.3f}"


def _recalls(protocol: Protocol, found: dict[str, Any]) -> list[str]:
    pairs = zip(protocol["classes"] or (), found.get("recall") or (), strict=False)
    recalls = [f"recall of {name} {value:.3f}" for name, value in pairs if value is not None]
    return recalls if len(recalls) <= MAX_RECALLS else []


def figures(protocol: Protocol) -> Iterator[str]:
    names = {"tree": "This tree", "policy": f"The full policy ({protocol['method']})"}
    for key, name in names.items():
        if found := protocol["validation"][key]:
            quality = ", ".join([_overall(found), *_recalls(protocol, found)])
            yield f"{name}: {quality}, for a mean spend of {found['cost']:.4g}."
    yield f"All features together cost {protocol['full_price']:g}."


def notes(protocol: Protocol) -> Iterator[str]:
    if found := protocol["validation"]["tree"]:
        yield (
            f"Figures and shares are from {found['rows']:,} validation rows. Those also chose "
            "the tree's size, so the figures are a little optimistic."
        )
    yield "A price is per case. Nothing is paid for twice, and a step that only looks is free."
    for group in protocol["groups"]:
        if group["requires"]:
            needed = ", ".join(protocol["groups"][other]["name"] for other in group["requires"])
            yield f"{group['name']} requires {needed}. Without that, it counts as having no value."
    for shared in protocol["shared_costs"]:
        yield f"Prices include {shared['name']} ({shared['price']:g}) where it is first due."
    yield from protocol["remarks"]
