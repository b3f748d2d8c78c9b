target_sources(clearfiber_profiler PRIVATE
    preload.c
    process.c
    record.c
    scratch.c
    target.c)
