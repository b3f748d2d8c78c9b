target_sources(clearfiber_profiler PRIVATE
    aarch64.c
    chain.c
    examine.c
    expression.c
    places.c
    rule.c
    space.c
    unwinder.c
    walk.c
    x86_64.c)
