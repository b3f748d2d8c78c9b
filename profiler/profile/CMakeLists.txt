target_sources(clearfiber_profiler PRIVATE
    calls.c
    diff.c
    filter.c
    gate.c
    lost_names.c
    matching.c
    namesakes.c
    noise.c
    notes.c
    object_pairs.c
    path_pairs.c
    paths.c
    patterns.c
    profile.c
    rows.c
    tree.c
    view.c)
