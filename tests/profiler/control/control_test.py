#!/usr/bin/env python3
"""Turns observers on in real processes, with the real command.

Usage: control_test.py CLEARFIBER SUBJECT STATIC_SUBJECT CLASS...
"""

import contextlib
import os
import pty
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Sequence

CLEARFIBER, SUBJECT, STATIC_SUBJECT = (os.path.abspath(path) for path in sys.argv[1:4])
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
PARKED = "wait_for_ever"


def wait_until(condition: Callable[[], object], what: str) -> None:
    limit = time.monotonic() + 120
    while not condition():
        if time.monotonic() > limit:
            raise AssertionError(f"never happened: {what}")
        time.sleep(0.005)


class Subject:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.pid = int(self.answer())

    def answer(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline().strip()

    def ask(self, order: str) -> str:
        assert self.process.stdin
        print(order, file=self.process.stdin, flush=True)
        return self.answer()

    def do(self, *orders: str) -> None:
        for order in orders:
            answer = self.ask(order)
            assert answer == "0", f"{order}: {answer}"

    def state(self, order: str = "state") -> Dict[str, int]:
        return {name: int(value, 16 if name == "subscribers" else 10)
                for name, value in (word.split("=") for word in self.ask(order).split())}

    def until(self, name: str, condition: Callable[[int], object] = bool) -> int:
        wait_until(lambda: condition(self.state()[name]), f"a change of {name}")
        return self.state()[name]

    def descriptors(self) -> Dict[str, str]:
        found = {}
        for link in Path(f"/proc/{self.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                found[link.name] = os.readlink(link)
        return found

    def leases(self) -> List[str]:
        return [fd for fd, name in self.descriptors().items() if "clearfiber-lease" in name]

    def of_threads(self, name: str) -> List[str]:
        threads = sorted(Path(f"/proc/{self.pid}/task").iterdir())
        return [(thread / name).read_text() for thread in threads]

    def await_sleep(self) -> None:
        def is_still() -> bool:
            before = self.of_threads("schedstat")
            time.sleep(0.02)
            return before == self.of_threads("schedstat") and all(
                ") S " in stat for stat in self.of_threads("stat"))
        wait_until(is_still, "the workers' sleep")

    def traces(self) -> object:
        """All that must be as it was."""
        state = self.state()
        status = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return ([state[name] for name in ("subscribers", "labels", "alone", "interruptions")],
                self.descriptors(),
                [line for line in status if line.startswith(("Threads", "SigCgt", "TracerPid"))])


class Case(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, directory)
        os.chdir(directory)
        os.environ["HOME"] = directory  # for the build-id cache

    def spawn(self, words: Sequence[object], **settings: Any) -> "subprocess.Popen[str]":
        process = subprocess.Popen([str(word) for word in words], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                                   **settings)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def subject(self, *arguments: object, program: Sequence[str] = (SUBJECT,),
                **variables: str) -> Subject:
        subject = Subject(self.spawn([*program, *arguments], env={**os.environ, **variables}))
        self.addCleanup(Path(f"/tmp/perf-{subject.process.pid}.map").unlink, missing_ok=True)
        return subject

    def record(self, *arguments: object, output: str = "out") -> "subprocess.Popen[str]":
        return self.spawn([CLEARFIBER, "record", "-o", output, *arguments])

    def begin(self, subject: Subject, *options: str,
              output: str = "out") -> "subprocess.Popen[str]":
        """Returns once it records, and is ready for a signal."""
        recorder = self.record(*options, "-p", subject.pid, output=output)
        self.await_start(recorder)
        return recorder

    def await_start(self, recorder: "subprocess.Popen[str]") -> None:
        def has_started() -> bool:
            status = Path(f"/proc/{recorder.pid}/status").read_text()
            caught = int(status.split("SigCgt:")[1].split()[0], 16)
            return bool(caught >> (signal.SIGCHLD - 1) & 1) or recorder.poll() is not None
        wait_until(has_started, "the recording's start")

    def finish(self, recorder: "subprocess.Popen[str]", stop: Optional[int] = signal.SIGINT,
               status: int = 0, says: str = "") -> str:
        if stop:
            recorder.send_signal(stop)
        assert recorder.stderr
        said = recorder.stderr.read()
        self.assertEqual(recorder.wait(), status, said)
        if says:
            self.assertIn(says, said)
        else:
            self.assertNotIn("warning", said)
        return said

    def stacks(self, file: str = "out", *options: str) -> Dict[str, int]:
        folded = subprocess.run([CLEARFIBER, "report", "--format", "folded", *options, file],
                                capture_output=True, text=True, check=True).stdout
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2])
                for line in folded.splitlines()}

    def weight(self, label: str, *frames: str, file: str = "out", by: str = "period") -> int:
        stacks = self.stacks(file, "--label", label, "--weight", by)
        found = sum(weight for stack, weight in stacks.items()
                    if set(frames) <= set(stack.split(";")))
        self.assertGreater(found, 0, stacks)
        return found

    def let_run(self, *subjects: Subject, nanoseconds: int = 60_000_000) -> None:
        """Until each has used enough CPU time to be sampled."""
        def used(subject: Subject) -> int:
            return sum(int(line.split()[0]) for line in subject.of_threads("schedstat"))
        for subject, enough in [(subject, used(subject) + nanoseconds) for subject in subjects]:
            wait_until(lambda: used(subject) > enough, "enough CPU time")

    def require_perf_events(self) -> None:
        said = self.record("--", "true").communicate()[1]
        if "sampler" in said:
            self.skipTest(said)


class Labels(Case):
    def setUp(self) -> None:
        super().setUp()
        self.require_perf_events()

    def spinner(self, *arguments: object, label: str = "GET /a", **settings: Any) -> Subject:
        subject = self.subject(*arguments, **settings)
        subject.do(f"spin {label}")
        subject.until("depth")
        return subject

    def test_a_lone_thread_shows_old_labels_and_is_left_as_it_was(self) -> None:
        for program in SUBJECT, STATIC_SUBJECT:
            subject = self.spinner("alone", program=[program])
            before, depth = subject.traces(), subject.state()["depth"]
            recorder = self.begin(subject)
            subject.until("depth", lambda now: now == depth + 1)
            subject.do("spin made meanwhile")
            self.let_run(subject)
            self.assertEqual(subject.state()["labels"], 0)
            self.finish(recorder)
            self.assertEqual(subject.traces(), before)
            subject.until("depth", lambda now: now == depth)
            self.weight("GET /a")
            self.weight("made meanwhile")
            subject.process.kill()

    def test_a_stuck_fiber_shows_its_label_while_another_worker_sleeps(self) -> None:
        subject = self.subject(2)
        subject.do("stick")
        subject.until("stuck")
        recorder = self.begin(subject)
        subject.until("subscribers")
        self.let_run(subject)
        self.finish(recorder)
        self.weight("hog", "hog")

    def test_a_long_turn_never_gets_a_label_that_it_has_left(self) -> None:
        subject = self.subject(1)
        subject.do("alternate")
        subject.until("stuck")
        recorder = self.begin(subject)
        self.let_run(subject, nanoseconds=300_000_000)
        self.finish(recorder, says="long turn")
        stacks = self.stacks()
        self.assertTrue(any("work_for_a" in stack for stack in stacks), stacks)
        for label, stranger in ("fiber:a", "work_for_b"), ("fiber:b", "work_for_a"):
            self.assertFalse(any(label in stack and stranger in stack for stack in stacks), stacks)

    def test_a_long_turn_is_named_though_its_label_changes_as_it_is_read(self) -> None:
        subject = self.subject(1)
        subject.do("flicker")
        subject.until("stuck")
        self.finish(self.begin(subject), says="its only worker is in a long turn, of fiber 2")

    def test_with_the_only_worker_stuck_its_label_is_read_from_outside(self) -> None:
        subject = self.subject(1)
        subject.do("stick PUT\t/big")
        subject.until("stuck")
        before = subject.traces()
        recorder = self.begin(subject)
        wait_until(lambda: b"fiber:PUT" in Path("out").read_bytes(), "a sample with the label")
        said = self.finish(recorder, says="its only worker is in a long turn, of fiber")
        self.assertIn(r'("PUT\x09/big")', said)
        self.weight(r"PUT\x09/big", "hog")
        recorder = self.begin(subject)
        subject.do("unstick")
        subject.until("subscribers")
        recorder.send_signal(signal.SIGINT)
        recorder.wait()
        self.assertEqual(subject.traces(), before)

    def test_two_commands_share_them_until_the_last_is_killed(self) -> None:
        subject = self.spinner(2)
        before = subject.traces()
        first, second = self.begin(subject), self.begin(subject, output="second")
        self.let_run(subject)
        self.finish(first)
        self.weight("GET /a")
        self.assertTrue(subject.state()["subscribers"])
        second.kill()
        wait_until(lambda: subject.traces() == before, "the return to how it was")

    def test_the_programs_own_choice_is_kept(self) -> None:
        subject = self.spinner(1)
        subject.do("labels 1")
        recorder = self.begin(subject)
        wait_until(subject.leases, "the lease")
        self.finish(recorder)
        self.assertTrue(subject.state()["subscribers"])
        recorder = self.begin(subject)
        self.let_run(subject)
        subject.do("labels 0")
        self.assertTrue(subject.state()["subscribers"])
        self.finish(recorder)
        self.assertFalse(subject.state()["subscribers"])
        recorder = self.begin(subject)
        subject.do("labels 1")
        self.finish(recorder)
        self.assertEqual(subject.state()["labels"], 1)
        self.assertTrue(subject.state()["subscribers"])

    def test_several_processes_a_fork_and_an_exec(self) -> None:
        forks, execs = self.subject(1), self.subject(1)
        recorder = self.record("-p", f"{forks.pid},{execs.pid}")
        self.await_start(recorder)
        forks.until("subscribers")
        execs.until("subscribers")
        child = forks.state("fork")
        self.assertEqual(child["subscribers"], 0)
        forks.pid = child["pid"]
        self.addCleanup(Path(f"/tmp/perf-{forks.pid}.map").unlink, missing_ok=True)
        self.assertEqual(int(execs.ask("exec")), execs.pid)
        for subject, label in (forks, "child"), (execs, "new program"):
            subject.until("subscribers")
            subject.do(f"spin {label}")
        self.let_run(forks, execs)
        self.finish(recorder)
        self.weight("child")
        self.weight("new program")
        self.assertEqual(forks.leases() + execs.leases(), [])

    def test_where_they_cannot_be_had_it_warns_and_records(self) -> None:
        forbids, blocked = self.spinner(1, CLEARFIBER_CONTROL="0"), self.spinner(1)
        os.symlink("/nonexistent", f"/tmp/perf-{blocked.pid}.map")
        limited = self.spinner(1)
        limited.do("limit")
        for subject, cause in (forbids, "forbids"), (blocked, "perf-PID.map"), (limited, "large"):
            before = subject.traces()
            recorder = self.begin(subject)
            self.let_run(subject)
            self.assertEqual(self.finish(recorder, says=cause).count("warning"), 1)
            self.assertTrue(any("spin" in stack for stack in self.stacks()))
            wait_until(lambda: subject.traces() == before, "the return to how it was")

    def test_a_program_without_fibers_gets_no_warning(self) -> None:
        self.finish(self.record("--duration", 0.05, "-p", self.spawn(["cat"]).pid), None)


class Waits(Case):
    def take(self, subject: Subject, status: int = 0, says: str = "") -> None:
        self.finish(self.record("--waits", "--duration", 0.02, "-p", subject.pid, output="brief"),
                    None, status, says)

    def test_sleeping_workers_answer_and_no_other_thread_notices(self) -> None:
        for where in [], ["epoll"], ["io_uring"]:
            subject = self.subject(2, *where)
            subject.do("watch")
            subject.await_sleep()
            if where == ["io_uring"] and "io_uring" not in str(subject.descriptors()):
                self.skipTest("no io_uring")
            before = subject.traces()
            self.take(subject)
            self.weight("for ever", PARKED, "[mutex]", file="brief")
            self.assertEqual(subject.traces(), before)
            self.assertEqual(os.stat("brief").st_mode & 0o777, 0o600)
            subject.await_sleep()

    def test_every_fiber_is_counted_for_the_whole_time(self) -> None:
        subject = self.subject("alone")
        subject.do("park 3000")
        subject.await_sleep()
        self.take(subject)
        self.assertEqual(self.weight("crowd", file="brief"),
                         3000 * self.weight("for ever", file="brief"))

    def test_a_second_command_is_refused_and_a_killed_one_leaves_nothing(self) -> None:
        subject = self.subject(2)
        subject.await_sleep()
        before = subject.traces()
        first = self.begin(subject, "--waits")
        self.take(subject, 2, "another command is already taking a wait profile")
        self.assertFalse(os.path.exists("brief"))
        subject.do("stick")  # whichever worker served the lease, another must be able to
        subject.until("stuck")
        first.kill()
        wait_until(lambda: subject.traces() == before, "the return to how it was")
        self.take(subject)

    def test_the_program_takes_its_own_profile_before_or_meanwhile(self) -> None:
        subject = self.subject(1)
        subject.await_sleep()
        subject.do("profile outer")
        recorder = self.begin(subject, "--waits")
        self.finish(recorder)
        subject.do("profile")
        self.assertLess(self.weight("for ever"), self.weight("for ever", file="outer"))
        recorder = self.begin(subject, "--waits")
        subject.do("profile inner", "profile", "park 1")
        self.finish(recorder)
        self.assertGreater(self.weight("for ever"), self.weight("for ever", file="inner"))
        self.weight("crowd", "[queued]")
        self.assertEqual(subject.state()["subscribers"], 0)

    def test_a_program_forbids_it_before_or_meanwhile(self) -> None:
        subject = self.subject(1, CLEARFIBER_CONTROL="0")
        self.take(subject, 2, "CLEARFIBER_CONTROL=0")
        subject.do("allow 1")
        recorder = self.begin(subject, "--waits")
        subject.do("allow 0")
        self.assertEqual((subject.state()["subscribers"], subject.leases()), (0, []))
        assert recorder.stderr
        self.assertIn("forbids", recorder.stderr.readline())
        self.finish(recorder)
        self.weight("for ever")

    def test_the_profile_spans_runtimes_and_ends_with_exit(self) -> None:
        subject = self.subject(1)
        subject.await_sleep()
        recorder = self.begin(subject, "--waits")
        subject.do("contend first", "stop")
        self.assertEqual((subject.state()["subscribers"], subject.leases()), (0, []))
        subject.do("start")
        subject.until("subscribers")
        subject.do("park 2")
        subject.await_sleep()
        subject.ask("exit")
        self.finish(recorder, None)
        self.weight("first", "[queued]")
        self.weight("crowd", PARKED, "[mutex]")

    def test_a_killed_process_leaves_what_it_had_saved(self) -> None:
        subject = self.subject(1)
        subject.do("contend PUT")
        recorder = self.begin(subject, "--waits")
        lease = f"/proc/{subject.pid}/fd/{subject.leases()[0]}"
        wait_until(lambda: b"clearfiber strings" in Path(lease).read_bytes(), "a save")
        subject.process.kill()
        self.finish(recorder, None, says="was killed")
        self.weight("PUT", "take_turns", "[mutex]")

    def test_a_program_that_closes_the_lease_ends_it(self) -> None:
        subject = self.subject(1)
        before = subject.traces()
        recorder = self.begin(subject, "--waits")
        recorder.send_signal(signal.SIGSTOP)
        subject.do(f"close {subject.leases()[0]}")
        wait_until(lambda: subject.traces() == before, "the return to how it was")

    def test_several_processes_give_one_profile(self) -> None:
        subjects = [self.subject(1), self.subject("alone", program=[STATIC_SUBJECT])]
        subjects[0].do("park 2")
        for subject in subjects:
            subject.await_sleep()
        pids = ",".join(str(subject.pid) for subject in reversed(subjects))
        self.finish(self.record("--waits", "--duration", 0.02, "-p", pids), None)
        self.weight("crowd", PARKED, "[mutex]")
        for subject, fibers in zip(subjects, (3, 2)):
            stacks = self.stacks("out", "--pid", str(subject.pid), "--weight", "samples")
            self.assertGreaterEqual(sum(stacks.values()), fibers)
            self.assertEqual(any(PARKED in stack for stack in stacks), subject is subjects[0])

    def test_it_waits_for_a_stuck_worker(self) -> None:
        subject = self.subject(1)
        subject.do("stick")
        subject.until("stuck")
        recorder = self.begin(subject, "--waits")
        assert recorder.stderr
        self.assertRegex(recorder.stderr.readline(), r'warning: .* fiber \d+ \("hog"\)')
        subject.do("unstick")
        self.assertIn("has answered", recorder.stderr.readline())
        self.finish(recorder)
        self.weight("for ever", PARKED, "[mutex]")

    def test_exit_does_not_wait_for_a_lock_that_its_own_thread_holds(self) -> None:
        subject = self.subject(1)
        subject.do("park 1")
        subject.await_sleep()
        recorder = self.begin(subject, "--waits")
        subject.do("lock")
        subject.ask("exit")
        self.assertEqual(subject.process.wait(), 7)
        self.finish(recorder, None)
        self.assertTrue(any(PARKED in stack for stack in self.stacks()))

    def test_a_limit_on_file_size_does_not_kill_the_process(self) -> None:
        subject = self.subject(1)
        subject.do("limit")
        self.take(subject, 2, "File too large")
        self.assertEqual(subject.state()["subscribers"], 0)

    def test_each_silence_is_explained(self) -> None:
        stuck, stopped, idle = self.subject(1), self.subject(1), self.subject(1)
        stuck.do("stick")
        stuck.until("stuck")
        stopped.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, stopped.pid, os.WSTOPPED)
        idle.do("stop")
        cases = {stuck.pid: "its only worker is in a long turn", stopped.pid: "is stopped",
                 idle.pid: "has no runtime running", self.spawn(["cat"]).pid: "scheduler"}
        recorders = [self.record("--waits", "--duration", 0.02, "-p", pid, output=str(pid))
                     for pid in cases]
        for recorder, cause in zip(recorders, cases.values()):
            self.finish(recorder, None, 2, cause)
        self.assertEqual(os.listdir(), [])
        stuck.do("unstick")
        stuck.await_sleep()
        self.assertEqual((stuck.state()["subscribers"], stuck.leases()), (0, []))


class Commands(Case):
    def test_each_process_of_a_command_is_profiled_from_its_start(self) -> None:
        script = f"'{SUBJECT}' once && '{STATIC_SUBJECT}' once; exit 3"
        self.finish(self.record("--waits", "--", "sh", "-c", script), None, 3)
        self.assertEqual(self.weight("once", "[sleep]", by="samples"), 2 * 3 * 3)
        self.weight("once", "take_turns", "[mutex]")

    def test_a_command_saves_before_a_signal_ends_it(self) -> None:
        recorder = self.record("--waits", "--", SUBJECT, 2)
        subject = Subject(recorder)
        subject.pid = subject.state("fork")["pid"]
        subject.do("park 1")
        subject.await_sleep()
        recorder.send_signal(signal.SIGTERM)
        recorder.wait()
        assert recorder.stdin
        recorder.stdin.close()
        self.finish(recorder, None, 128 + signal.SIGTERM)
        self.assertEqual(self.weight("for ever", "[queued]", by="samples"), 2)
        self.weight("crowd", PARKED, "[mutex]")

    def test_ctrl_c_keeps_the_waits_that_were_going_on(self) -> None:
        pid, terminal = pty.fork()
        if pid == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execv(CLEARFIBER, [CLEARFIBER, "record", "--waits", "-o", "out", "--", SUBJECT, "1"])
        with open(terminal, "r+b", buffering=0) as keyboard:
            keyboard.readline()
            keyboard.write(b"\x03")
            self.assertEqual(os.waitpid(pid, 0)[1], 0)
        self.weight("for ever")

    def test_what_cannot_be_done_is_refused(self) -> None:
        Path("out").write_text("older")
        for words, cause in [(["--", "true"], "saved no wait profile"),
                             (["--", "env", "CLEARFIBER_CONTROL=0", SUBJECT, "once"], "forbid"),
                             (["--", "./absent"], "absent"), (["-a"], "cannot go with"),
                             (["--off-cpu", "--", "true"], "cannot go with")]:
            self.finish(self.record("--waits", *words), None, 2, cause)
            self.assertEqual(Path("out").read_text(), "older")


class Others(Case):
    """Processes of other users, and in other namespaces."""

    def setUp(self) -> None:
        super().setUp()
        if subprocess.run(["unshare", "-pmf", *NOBODY, "true"], check=False).returncode != 0:
            self.skipTest("it takes root")
        self.require_perf_events()
        os.chmod(".", 0o777)

    def test_root_reaches_into_a_container(self) -> None:
        self.reach_into_container("rw")

    def test_a_container_needs_no_writable_tmp(self) -> None:
        self.reach_into_container("ro")

    def reach_into_container(self, mode: str) -> None:
        script = (f"exec 3<'{SUBJECT}'; mount -t tmpfs none /tmp && cat <&3 >/tmp/server && "
                  f"chmod +x /tmp/server && mount -o remount,{mode} /tmp && "
                  f"exec {' '.join(NOBODY)} /tmp/server 2")
        subject = self.subject(program=["unshare", "-pmf", "--mount-proc", "--kill-child", "sh",
                                        "-c", script])
        self.assertEqual(subject.pid, 1)
        outer = subject.process.pid
        subject.pid = int(Path(f"/proc/{outer}/task/{outer}/children").read_text())
        subject.await_sleep()
        before = subject.traces()
        self.finish(self.record("--waits", "--duration", 0.02, "-p", outer, output="waits"), None)
        subject.do("spin inside")
        recorder = self.begin(subject)
        subject.until("subscribers")
        self.assertEqual(subject.ask("labels 1") == "0", mode == "rw")
        subject.do("labels 0", "spin made meanwhile")
        self.let_run(subject)
        self.finish(recorder)
        self.assertEqual(subject.traces(), before)
        subject.ask("exit")
        self.weight("inside", "spin")
        self.weight("made meanwhile", "spin")
        self.weight("for ever", PARKED, file="waits")

    def test_another_user_is_refused(self) -> None:
        subject = self.subject(1)
        subject.await_sleep()
        before = subject.of_threads("schedstat")
        shutil.copy(CLEARFIBER, "clearfiber")
        recorder = self.spawn([*NOBODY, "./clearfiber", "record", "--waits", "-p", subject.pid])
        self.finish(recorder, None, 2, "no permission to trace")
        self.assertEqual(subject.of_threads("schedstat"), before)


if __name__ == "__main__":
    result = unittest.main(argv=[sys.argv[0], "-v", *sys.argv[4:]], exit=False).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
