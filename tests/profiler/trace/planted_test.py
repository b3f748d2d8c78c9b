#!/usr/bin/env python3
"""Usage: planted_test.py CLEARFIBER SLOW_SERVER SUBJECT
Traces a loaded server with each of five mistakes, and a C++ program.

A busy machine stretches every delay, and adds its own. So what is required is the name of each
cause, and never a time."""
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from contextlib import contextmanager
from typing import Iterator

CLEARFIBER, SERVER, SUBJECT = sys.argv[1:4]

# What the first screen must say of each mistake.
VERDICTS = {
    "hog": r'Hog: "GET /report" held worker \d for .* computing',
    "convoy": r'Lock convoy: the mutex at update_cart\b.* sleep to end: fiber \d+ "PUT /cart"',
    "backend": r'Slow back end: "GET /price" waited .* at look_up_price\b',
    "blocking": r'Blocking call: "GET /export" held worker \d for .* blocked in the kernel',
    "uneven": r'Uneven load: worker 0 had .* while worker 1 was \d+% idle.* "GET /image"',
}
# These name no culprit. The last is of a convoy that the trace's end has cut.
NO_CULPRIT = r"Not the program|Unknown|Held worker: .* unknown|for a mutex, and still does"
SPLIT = r"([\d.]+) ms(?: so far)? = ([\d.]+) running \+ ([\d.]+) queued \+ ([\d.]+) parked"


@contextmanager
def serving(*mistakes: str, rounds: int = 3) -> Iterator[int]:
    environment = dict(os.environ, CLEARFIBER_FLIGHT="32M")
    with subprocess.Popen([SERVER, *mistakes], stdout=subprocess.PIPE, text=True,
                          env=environment) as server:
        try:
            assert server.stdout and f"Round {rounds}\n" in server.stdout
            yield server.pid
        finally:
            server.kill()


def trace(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([CLEARFIBER, "trace", *map(str, arguments)], text=True,
                          capture_output=True, check=False)


class Planted(unittest.TestCase):
    def report(self, *arguments: object) -> str:
        result = trace("--slow=40", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        for total, *parts in re.findall(SPLIT, result.stdout):
            self.assertAlmostEqual(float(total), sum(map(float, parts)))
        return result.stdout

    def expect(self, text: str, verdicts: list[str]) -> None:
        """The first screen has each of the verdicts, and no culprit is named besides."""
        def findings(lines: list[str]) -> list[str]:
            paragraphs = "\n".join(lines).split("\n\n")
            return [" ".join(part.split()) for part in paragraphs if re.match(r"\d+\. ", part)]

        for verdict in verdicts:
            self.assertTrue(any(re.search(verdict, finding)
                                for finding in findings(text.splitlines()[:24])), text)
        for finding in findings(text.splitlines()):
            self.assertRegex(finding, "|".join([*verdicts, NO_CULPRIT]), text)

    def test_each_mistake_is_named_and_no_other(self) -> None:
        for mistake, verdict in VERDICTS.items():
            with self.subTest(mistake), serving(mistake) as pid:
                text = self.report(pid)
                self.expect(text, [verdict])
                self.assertRegex(text, r'(?s)p99 .*"GET /user"\n.*\nworker 0 .*\nworker 1 ')
                with self.assertRaises(AssertionError):
                    self.expect(text, [])

    def test_a_healthy_server_has_no_culprit(self) -> None:
        with serving() as pid:
            self.expect(self.report(pid), [])

    def test_no_labels_are_needed(self) -> None:
        with serving("unlabelled", "backend", "convoy") as pid:
            self.expect(self.report(pid), [r"Slow back end: serve waited .* at look_up_price\b",
                                           r"Lock convoy: the mutex at update_cart\b"])

    def test_a_long_turn_that_ends_while_it_is_watched_has_its_stack(self) -> None:
        with subprocess.Popen([SUBJECT, "watched", "unused"], stdout=subprocess.PIPE,
                              text=True) as subject:
            try:
                assert subject.stdout and "spinning\n" in subject.stdout
                with subprocess.Popen(
                        [CLEARFIBER, "trace", "--slow=40", "--duration=60", str(subject.pid)],
                        stdout=subprocess.PIPE, text=True) as command:
                    self.assertEqual(subject.stdout.readline(), "done\n")
                    command.terminate()
                    text = command.communicate()[0]
            finally:
                subject.kill()
        self.expect(text, [r'Hog: "spin" held worker .* seen in spin_until_paused\b'])

    def report_on_subject(self, scene: str) -> str:
        with tempfile.TemporaryDirectory() as directory:
            subprocess.run([SUBJECT, scene, f"{directory}/saved"], check=True,
                           env=dict(os.environ, CLEARFIBER_WORKERS="3"))
            return self.report(f"{directory}/saved")

    def test_cxx_names_are_the_programs_own_and_short(self) -> None:
        self.expect(self.report_on_subject("convoy"),
                    [r"Lock convoy: the mutex at store::table::put\b"])

    def test_a_client_library_that_polls_waits_for_a_back_end(self) -> None:
        self.expect(self.report_on_subject("foreign"),
                    [r'Slow back end: "query" waited .* in a poll, and timed out .* descriptor'])

    def test_workers_that_slept_all_along_count_as_idle(self) -> None:
        text = self.report_on_subject("uneven")
        self.expect(text, [r"Uneven load: .* was 100% idle.* chiefly of compute"])
        self.assertRegex(text, r"\nworker 0 .*\nworker 1 .*\nworker 2 ")

    def test_a_back_end_is_not_blamed_for_a_worker_that_wakes_late(self) -> None:
        self.assertIn(". Not the program", self.report_on_subject("stalled"))

    def test_the_timeline_is_whole_or_an_error(self) -> None:
        with serving("convoy", rounds=1) as pid, tempfile.TemporaryDirectory() as directory:
            self.assertEqual(self.report("-o", f"{directory}/a.json", pid), "")
            with open(f"{directory}/a.json", encoding="utf-8") as file:
                names = {(event["ph"], event["name"]) for event in json.load(file)["traceEvents"]}
            self.assertLessEqual({("X", "PUT /cart"), ("X", "mutex"), ("s", "wake"), ("f", "wake")},
                                 names)
            cut = subprocess.run(["sh", "-c", 'ulimit -f 1 && exec "$@"', "sh", CLEARFIBER, "trace",
                                  "-o", f"{directory}/b.json", str(pid)],
                                 text=True, capture_output=True, check=False)
            self.assertEqual((cut.returncode, os.listdir(directory)), (2, ["a.json"]))
            self.assertIn("cannot write", cut.stderr)

    def test_mistakes_of_usage_are_explained(self) -> None:
        for arguments, message in (
                ([], "a process id, a core or a saved file"),
                (["absent"], "absent"),
                (["--duration=1", SERVER], "goes with a process id"),
                (["--format=svg", SERVER], "text or json"),
                (["--slow=0", SERVER], "--slow takes"),
                (["-o", SERVER, SERVER], "would replace the input")):
            result = trace(*arguments)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(message, result.stderr)


unittest.main(argv=sys.argv[:1] + sys.argv[4:])
