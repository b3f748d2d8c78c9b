target_sources(clearfiber_profiler PRIVATE
    check.c
    context_remedy.c
    diagnose.c
    evidence.c
    generated.c
    load.c
    omitted.c
    perf_script.c
    recovery.c
    remedy.c
    run.c
    watch.c)
