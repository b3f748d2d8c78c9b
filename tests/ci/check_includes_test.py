#!/usr/bin/env python3
"""Plants each kind of wrong include in a small sound tree, which ci/check_includes.py must name."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECKER = Path(__file__).resolve().parents[2] / "ci/check_includes.py"
SOUND = {
    "arch/root.h": "#include <clearfiber/base.h>\n",
    "runtime/include/clearfiber/base.h": "#include <stdint.h>\n",
    "runtime/base/lock.h": '#include "root.h"\n',
    "runtime/formats/layout.h": "",
    "runtime/sched/wait.h": '#include "base/lock.h"\n',
    "runtime/sched/worker.h": '#include "sched/wait.h"\n',
    "runtime/sync/locks.h": '#include "sched/wait.h"\n',
    "runtime/io/poller.h": "",
    "runtime/observe/labels/map.h": '#include "io/poller.h"\n',
    "profiler/base/error.h": '#include "formats/layout.h"\n',
    "profiler/input/reader.h": '#include "base/error.h"\n#include "generated.h"\n',
    "profiler/input/perf/header.h": '#include "input/perf/decode/record.h"\n',
    "profiler/input/perf/decode/record.h": '#include "input/perf/container/file.h"\n',
    "profiler/input/perf/container/file.h": '#include "input/reader.h"\n',
    "profiler/cli/options.h": '#include "input/reader.h"\n',
    "profiler/sampler/walk.h": '#include "base/lock.h"\n',
}

# The file, what is added to it, and the complaint.
FAULTS = [
    ("runtime/sched/worker.h", '#include "observe/labels/map.h"',
     "worker.h:2: runtime/observe/labels/map.h is not in a layer below"),
    ("runtime/sched/worker.h", '#include "../observe/labels/map.h"', "not in a layer below"),
    ("runtime/sched/worker.h", "  #  include <observe/labels/map.h>", "not in a layer below"),
    ("runtime/io/poller.h", '#include "sync/locks.h"', "not in a layer below"),
    ("arch/switch.S", '#include "base/lock.h"', "not in a layer below"),
    ("runtime/include/clearfiber/base.h", '#include "formats/layout.h"', "not in a layer below"),
    ("runtime/sched/worker.h", '#include "base/error.h"', "not in a layer below"),
    ("profiler/input/reader.c", '#include "cli/options.h"', "not in a layer below"),
    ("profiler/input/perf/container/file.c", '#include "input/perf/decode/record.h"', "layer"),
    ("profiler/input/perf/decode/record.c", '#include "input/perf/header.h"', "layer"),
    ("profiler/cli/options.h", '#include "sched/wait.h"', "not in a layer below"),
    ("profiler/sampler/walk.h", '#include "sched/wait.h"', "not in a layer below"),
    ("profiler/sampler/walk.h", '#include "base/error.h"', "not in a layer below"),
    ("runtime/sched/wait.h", '#include "worker.h"', "include each other"),
    ("runtime/new/file.c", "", "in no layer"),
]


def check(files):
    with tempfile.TemporaryDirectory() as top:
        for name, text in files.items():
            path = Path(top, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return subprocess.run([sys.executable, CHECKER, top], capture_output=True, text=True)


class CheckIncludes(unittest.TestCase):
    def test_passes_a_sound_tree(self):
        result = check(SOUND)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_refuses_an_empty_tree(self):
        self.assertIn("no sources", check({}).stderr)

    def test_catches_each_fault(self):
        for name, addition, complaint in FAULTS:
            with self.subTest(f"{name}: {addition}"):
                result = check({**SOUND, name: SOUND.get(name, "") + addition})
                self.assertEqual(result.returncode, 1)
                self.assertIn(complaint, result.stderr)


if __name__ == "__main__":
    unittest.main()
