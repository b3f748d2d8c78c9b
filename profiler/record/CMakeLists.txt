target_sources(clearfiber_profiler PRIVATE
    build_id_cache.c
    fix_stacks.c
    follow.c
    held_command.c
    native/backlog.c
    native/code_names.c
    native/counters.c
    native/files.c
    native/kernel_maps.c
    native/long_turns.c
    native/mappings.c
    native/native_recorder.c
    native/off_cpu.c
    native/plan.c
    native/rings.c
    native/stacks.c
    native/tasks.c
    native/transcript.c
    native/writer.c
    perf_process.c
    perf_readiness.c
    perf_recorder.c
    preload.c
    procfs.c
    record.c
    sampler_recorder.c
    scratch.c
    stop_signals.c
    supervise.c
    target.c
    wait_merge.c
    waits_recorder.c)
set_property(SOURCE native/writer.c TARGET_DIRECTORY clearfiber_profiler
             PROPERTY COMPILE_DEFINITIONS CLF_VERSION="${PROJECT_VERSION}")
