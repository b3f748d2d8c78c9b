target_sources(clearfiber_profiler PRIVATE
    fix_stacks.c
    perf_process.c
    perf_readiness.c
    perf_recorder.c
    preload.c
    record.c
    sampler_recorder.c
    scratch.c
    stop_signals.c
    supervise.c
    target.c)
