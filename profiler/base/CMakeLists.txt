target_sources(clearfiber_profiler PRIVATE
    error.c
    intern.c
    memory.c)
