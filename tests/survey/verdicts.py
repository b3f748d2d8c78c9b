"""Holds gdb's observations, and then `check`'s result, to an expectation."""

import re
from collections import Counter
from typing import Any

from harness import require
from subjects import Expected, Seen


def confirm(seen: Seen, observations: dict[str, Counter[str]]) -> None:
    ends = observations[seen.walk]
    matches = sum(count for end, count in ends.items() if re.search(seen.pattern, end))
    require(matches >= seen.share * ends.total(),
            f"the evidence no longer holds: {seen}, but gdb saw {ends.most_common(5)}")


def verdict_of(mode: Any) -> str:
    return "useless" if mode["useless"] and mode["verdict"] != "broken" else str(mode["verdict"])


def main_loss(mode: Any) -> Any:
    """The largest group among those of the cause with the most counted samples."""
    counted = [group for group in mode["broken"] if group["counts"]]
    require(counted, "no loss counts")
    causes: Counter[str] = Counter()
    for group in counted:
        causes[group["cause"]] += group["samples"]
    return next(group for group in counted if group["cause"] == causes.most_common(1)[0][0])


def hold(mode: Any, expected: Expected) -> None:
    require(verdict_of(mode) == expected.verdict,
            f"{verdict_of(mode)} ({mode.get('reason')}), not {expected.verdict}")
    if expected.verdict == "sound":
        root = mode["roots"][0]["name"]
        require(re.search(expected.root, root), f"the root is {root}, not {expected.root}")
    if expected.verdict == "broken":
        loss = main_loss(mode)
        require(loss["cause"] == expected.cause, f"{loss['cause']}, not {expected.cause}")
        objects = {group["object"] for group in mode["broken"]
                   if group["counts"] and group["cause"] == expected.cause}
        require(any(re.search(expected.culprit, name) for name in objects),
                f"{sorted(objects)} are blamed, and not {expected.culprit}")
    if expected.cause != "unterminated_fiber_stack":
        require(all(group["cause"] != "unterminated_fiber_stack" for group in mode["broken"]),
                "an unterminated fiber stack is alleged")
