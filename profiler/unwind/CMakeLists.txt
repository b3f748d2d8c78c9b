target_sources(clearfiber_profiler PRIVATE
    aarch64.c
    calls.c
    chain.c
    classify.c
    expression.c
    frame_cache.c
    origin.c
    roots.c
    rule.c
    space.c
    unwinder.c
    walk.c
    x86_64.c)
