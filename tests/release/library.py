"""A release's binaries on today's shared libraries, and its examples with today's headers."""

from pathlib import Path

from harness import Installation, Release, require, run

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wformat=2", "-Wundef", "-Wcast-qual",
            "-Wpointer-arith", "-Wwrite-strings", "-Werror"]
COMPILERS = {".c": (["gcc"], ["clang"]), ".cc": (["g++"], ["clang++", "-std=c++17"])}


def check_tests_use_today(release: Release, today: Installation) -> None:
    """The stage has run the release's own tests. That means nothing unless they load today's."""
    programs = sorted((release.build / "tests/bin").glob("test_*"))
    require(programs, "the release's tests were not built")
    for program in programs:
        require(f"{today.libraries}/libclearfiber.so" in
                run("ldd", program, LD_LIBRARY_PATH=today.libraries),
                f"{program.name} does not load today's library")


def check_binaries(release: Release, today: Installation) -> None:
    """The pipeline's switches are inlined, and the other example uses the sampler."""
    examples = release.source / "docs/examples"
    flags = release.flags("--cflags", "--libs", "clearfiber", "clearfiber-sampler")
    run("cc", "-O2", examples / "pipeline.c", "-o", "pipeline", *flags)
    run("cc", "-O2", "-DWITH_SAMPLER", examples / "trouble.c", "-o", "trouble", *flags)

    answers = [run("timeout", 60, "./pipeline", 100000, LD_LIBRARY_PATH=each.libraries)
               for each in (release, today)]
    require(answers[0] == answers[1], f"the pipeline's answer changed: {answers}")
    for scene in ("sample", "waits"):
        run("./trouble", scene, "written.pprof", LD_LIBRARY_PATH=today.libraries)
        require(release.json("report --format json written.pprof")["total"]["samples"] > 0,
                f"the profile of scene '{scene}' is empty")
        Path("written.pprof").unlink()


def check_examples_compile(release: Release, today: Installation) -> None:
    sources = sorted(path for path in (release.source / "docs/examples").iterdir()
                     if path.suffix in COMPILERS)
    require(sources, "the release has no examples")
    flags = today.flags("--cflags", "--libs", "clearfiber", "clearfiber-sampler")
    for source in sources:
        for compiler in COMPILERS[source.suffix]:
            run(*compiler, "-O2", "-D_GNU_SOURCE", "-DWITH_SAMPLER", *WARNINGS, source,
                "-o", "example", *flags)
