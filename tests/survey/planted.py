"""Shows that the comparisons can fail, by spoiling copies of results that have just passed."""

import copy
from collections import Counter
from typing import Any, Callable

import shares
import verdicts
from harness import Wrong
from subjects import Expected


def must_catch(fault: str, comparison: Callable[[], object]) -> None:
    try:
        comparison()
    except Wrong:
        return
    raise Wrong(f"the survey misses a planted fault: {fault}")


def spoil_shares(perf: shares.Shares, ours: shares.Shares, leeway: shares.Leeway) -> None:
    hot, *others = sorted(ours, key=lambda function: -shares.own_samples(ours[function]))
    # Without the kernel's samples, a stripped program may have no named function to spoil.
    named = next((function for function in [hot, *others]
                  if function[1] != shares.NAMELESS and len(ours[function]) == 1 and
                  len(perf.get(function, [])) == 1 and ours[function][0].own > 0), None)

    def move_a_sample(spoilt: shares.Shares) -> None:
        spoilt[hot][0].own -= 1
        if others:
            spoilt[others[0]][0].own += 1

    def misname(spoilt: shares.Shares) -> None:
        spoilt[named[0], "planted"] = spoilt.pop(named)

    def split_a_row(spoilt: shares.Shares) -> None:
        spoilt[named][0].own -= 1
        spoilt[named].append(shares.Row(1, 1))

    def inflate_a_total(spoilt: shares.Shares) -> None:
        spoilt[named][0].total = perf[named][0].total + leeway.of(named) + 1

    faults = [move_a_sample]
    if named:
        faults += [misname, inflate_a_total] + [split_a_row] * (ours[named][0].own > 1)
    for fault in faults:
        spoilt = copy.deepcopy(ours)
        fault(spoilt)
        must_catch(fault.__name__, lambda: shares.compare(copy.deepcopy(perf), spoilt, leeway))


def spoil_verdict(mode: Any, expected: Expected) -> None:
    def with_groups(**fields: str) -> Any:
        return {**mode, "broken": [{**group, **fields} for group in mode["broken"]]}

    faults = {"another verdict": {**mode, "useless": False,
                                  "verdict": "broken" if expected.verdict == "sound" else "sound"}}
    if expected.verdict == "sound":
        faults["another root"] = {**mode, "roots": [{"name": "planted"}]}
    if expected.verdict == "broken":
        faults["another cause"] = with_groups(cause="unexplained")
        faults["another culprit"] = with_groups(object="planted")
    for fault, spoilt in faults.items():
        must_catch(fault, lambda: verdicts.hold(spoilt, expected))
    must_catch("other evidence", lambda: verdicts.confirm(
        expected.evidence, {expected.evidence.walk: Counter(["planted"])}))
