"""Follows the remedy for programs on Boost.Context and ucontext: each is checked as it is, and then
with the option that was printed. Each trial returns what it applied, and what that did."""

from pathlib import Path
from typing import Any, Callable

import launchers
import verdicts
from harness import check, report, require, run


def judge(command: list[object], *options: str) -> Any:
    result = check(*options, "--call-graph=dwarf", "--keep=.", "--duration=2", "--stack-size=32768",
                   "--", *command)
    require(result["modes"], f"nothing was judged: {result.get('reason')}")
    return result["modes"][0]


def fold_under(heading: str) -> str:
    """The last recording's stacks, after start-up, on one more root."""
    stacks = run("clearfiber", "report", "--format=folded", "--no-kernel", "--no-inline",
                 "--weight=samples", "--time=0.5,", "dwarf.data")
    return "".join(f"{heading};{line}\n" for line in stacks.splitlines())


def mend(command: list[object], library: str, title: str) -> str:
    """Also draws both recordings, in mended.svg."""
    before = judge(command)
    require(before["verdict"] == "broken", f"{before['verdict']} before the remedy")
    loss = verdicts.main_loss(before)
    require(loss["cause"] == "unterminated_fiber_stack" and library in loss["remedy"]
            and "the option --fix-stacks" in loss["remedy"], f"the main loss is {loss}")
    stacks = fold_under("As it is")

    after = judge(command, "--fix-stacks")
    require(all(group["cause"] != "unterminated_fiber_stack" for group in after["broken"]),
            "a fiber's stack is still unterminated")
    require(after["verdict"] == "sound" and after["complete_percent"] > 95,
            f"after the remedy: {after['verdict']}, {after['complete_percent']:.1f}% complete")
    rooted = sum(root["samples"] for root in after["roots"] if root["name"] == "clf_fiber_root")
    require(rooted > after["samples"] / 10, f"only {rooted} stacks end at our root")
    require(any(row["name"] == "clf_fiber_root" for row in report("dwarf.data")["functions"]),
            "`report` does not show the root")
    Path("both.folded").write_text(stacks + fold_under("With --fix-stacks"), encoding="utf-8")
    run("clearfiber", "report", "--title", title, "-o", "mended.svg", "both.folded")
    return (f"--fix-stacks: {before['complete_percent']:.0f}% complete before, "
            f"{after['complete_percent']:.0f}% after")


def simgrid_fix_stacks() -> str:
    return mend(launchers.simgrid_command(), "Boost.Context", "Debian's SimGrid, on Boost.Context")


def qemu_img_fix_stacks() -> str:
    return mend(launchers.qemu_img_command(), "ucontext", "Debian's qemu-img, on ucontext")


TRIALS: list[Callable[[], str]] = [simgrid_fix_stacks, qemu_img_fix_stacks]
