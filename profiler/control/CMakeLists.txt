target_sources(clearfiber_profiler PRIVATE
    control.c
    knock.c
    remote.c)
