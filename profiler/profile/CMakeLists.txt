target_sources(clearfiber_profiler PRIVATE
    calls.c
    diff.c
    filter.c
    namesakes.c
    notes.c
    paths.c
    patterns.c
    profile.c
    rows.c
    tree.c
    view.c)
