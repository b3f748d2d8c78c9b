target_sources(clearfiber_profiler PRIVATE
    aarch64.c
    calls.c
    chain.c
    classify.c
    decode_aarch64.c
    decode_x86_64.c
    entry_stub.c
    expression.c
    frame_cache.c
    go.c
    origin.c
    roots.c
    rule.c
    space.c
    unwinder.c
    walk.c
    x86_64.c)
