target_sources(clearfiber_profiler PRIVATE
    error.c
    escape.c
    intern.c
    memory.c
    path.c
    say.c)
