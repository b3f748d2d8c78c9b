target_sources(clearfiber_profiler PRIVATE
    calls.c
    diff.c
    filter.c
    namesakes.c
    notes.c
    paths.c
    profile.c
    tree.c
    view.c)
