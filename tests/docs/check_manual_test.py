#!/usr/bin/env python3
"""Plants each kind of fault in a small sound manual, which check_manual.py must then refuse."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOUND = {
    "README.md": "# Top\n\n[a](docs/api.md#the-clf_run-call) [b](#top) [c](https://example.org)\n"
                 "\n```c\nint error = go();\n```\n\n```cmake\nproject(user)\n```\n"
                 "\n```sh\n# Comment\n```\n",
    "docs/api.md": "## The `clf_run` call\n\n| `clf_run(fn)`, `clf_yield()` | See `clf_join()` |\n",
    "docs/examples/run.c": "{\n    int error = go();\n    check(error);\n    stop();\n}\n",
    "docs/examples/unbuilt.c": "never_built();\n",
    "tests/install/user/CMakeLists.txt": "project(user)\n",
    "runtime/include/a.h": "static inline int clf_run(void)\nstatic void clf__private(void)\n",
    "runtime/a.map": "clf_yield;\n",
}

# The file, what is added to it, and the complaint.
FAULTS = [
    ("README.md", "```c\nint error = went();\n```\n", "no excerpt"),
    ("README.md", "```c\nerror = go();\n```\n", "no excerpt"),
    ("README.md", "```cpp\ncheck(error);\nint error = go();\n```\n", "no excerpt"),
    ("README.md", "```c\nnever_built();\n```\n", "no excerpt"),
    ("docs/new.md", "  ```cmake\n  project(other)\n  ```\n", "docs/new.md:1: this block is no"),
    ("README.md", "```\nstop();\n```\n", "looks like C"),
    ("README.md", "\n    stop();\n", "looks like C"),
    ("README.md", "![picture](docs/gone.svg)\n", "no such file"),
    ("README.md", "[a](docs/api.md#gone)\n", "no such heading"),
    ("README.md", "[a](#comment)\n", "no such heading"),
    ("docs/api.md", "| `clf_gone()` | |\n", "clf_gone is not a public function"),
    ("runtime/a.map", "clf_join;\n", "clf_join is missing"),
    ("runtime/include/a.h", "CLF__WRAPPER int clf_new(void)\n", "clf_new is missing"),
    ("profiler/sampler/include/b/c.h", "CLF_API char *clf_new(void);\n", "clf_new is missing"),
]


def check(files):
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        checker = Path(__file__).with_name("check_manual.py")
        return subprocess.run([sys.executable, "-S", checker, root, "docs/examples/run.c"],
                              capture_output=True, text=True)


class CheckManual(unittest.TestCase):
    def test_passes_a_sound_manual(self):
        result = check(SOUND)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_catches_each_fault(self):
        for name, addition, complaint in FAULTS:
            with self.subTest(addition):
                result = check({**SOUND, name: SOUND.get(name, "") + addition})
                self.assertEqual(result.returncode, 1)
                self.assertIn(complaint, result.stderr)


if __name__ == "__main__":
    unittest.main()
