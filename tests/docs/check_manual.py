#!/usr/bin/env python3
"""Usage: check_manual.py ROOT SAMPLE[,SAMPLE...]

Fails if README.md or a page in docs/ has a code block that is no excerpt of a tested file, or a
broken relative link, or if docs/api.md and the library disagree on what the public functions are.
The tested files are each SAMPLE, and those under tests/install.
"""
import re
import sys
from pathlib import Path

CODE_LANGUAGES = {"c", "cpp", "c++", "cc", "cmake"}
FENCE = re.compile(r"^ *```(\S*)[^\n]*\n(.*?)^ *```$", re.M | re.S)
INDENTED = re.compile(r"(?<=\n\n)(?: {4}.*\n)+")
LOOKS_LIKE_C = re.compile(r"^\s*#include|\);\s*(/[*/].*)?$", re.M)
LINK = re.compile(r"\]\(([^)\s]+)\)")
FUNCTION = r"\bclf_[a-z]\w*"


def unindented(text):
    """With a newline at each end, so that an excerpt matches only whole lines."""
    return "\n" + "".join(line.strip() + "\n" for line in text.splitlines())


def prose(text):
    """Without code blocks, but with the same line numbers."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), text)


def line_of(match):
    return match.string.count("\n", 0, match.start()) + 1


def sample_faults(text, sources):
    for block in FENCE.finditer(text):
        if block[1].lower() in CODE_LANGUAGES:
            if not any(unindented(block[2]) in source for source in sources):
                yield line_of(block), "this block is no excerpt of a file that the tests run"
        elif not block[1] and LOOKS_LIKE_C.search(block[2]):
            yield line_of(block), "this block looks like C, so fence it as c"
    for block in INDENTED.finditer(prose(text)):
        if LOOKS_LIKE_C.search(block[0]):
            yield line_of(block), "this block looks like C, so fence it as c"


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    found = set()
    for heading in re.findall(r"^#+ +(.*)$", prose(page.read_text("utf-8")), re.M):
        base = re.sub(r"[^\w\- ]", "", LINK.sub("", heading).lower()).replace(" ", "-")
        anchor, repeats = base, 0
        while anchor in found:
            repeats += 1
            anchor = f"{base}-{repeats}"
        found.add(anchor)
    return found


def link_faults(text, page):
    for link in LINK.finditer(re.sub(r"`[^`\n]*`", "", prose(text))):
        if re.match(r"[a-z]+:", link[1]):
            continue
        path, _, anchor = link[1].partition("#")
        target = page.parent / path if path else page
        if not target.exists():
            yield line_of(link), f"{link[1]}: no such file"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield line_of(link), f"{link[1]}: no such heading"


def public_functions(root):
    """Those that a header declares or defines inline, and those that a library exports."""
    names = set()
    for library in (root / "runtime", root / "profiler/sampler"):
        for header in library.glob("include/**/*.h"):
            names.update(re.findall(rf"^(?:CLF_API|CLF__WRAPPER|static)\b[^(;]*?({FUNCTION})\(",
                                    header.read_text("utf-8"), re.M))
        for exports in library.glob("*.map"):
            names.update(re.findall(rf"({FUNCTION});", exports.read_text("utf-8")))
    return names


def reference_faults(text, functions):
    """A function counts as documented only in the first column of a table."""
    documented = set()
    for cell in re.finditer(r"^\|[^|\n]*", text, re.M):
        for name in re.findall(rf"({FUNCTION})\(", cell[0]):
            documented.add(name)
            if name not in functions:
                yield line_of(cell), f"{name} is not a public function"
    for name in sorted(functions - documented):
        yield 1, f"{name} is missing"


def faults(root, samples):
    tested = [root / sample for sample in samples] + list(root.glob("tests/install/**/*"))
    sources = [unindented(path.read_text("utf-8", "replace")) for path in tested if path.is_file()]
    reference = root / "docs/api.md"
    for page in sorted({root / "README.md", reference, *root.glob("docs/*.md")}):
        text = page.read_text("utf-8")
        found = [*sample_faults(text, sources), *link_faults(text, page)]
        if page == reference:
            found += reference_faults(text, public_functions(root))
        for line, message in found:
            yield f"{page.relative_to(root)}:{line}: {message}"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit("\n".join(faults(Path(sys.argv[1]), sys.argv[2].split(","))) or 0)
