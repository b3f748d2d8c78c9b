target_sources(clearfiber_profiler PRIVATE
    clock.c
    core.c
    dump.c
    live.c
    objects.c
    pause.c
    signal_frame.c
    snapshot.c
    stacks.c
    target.c)

# The census is shared with the library's clf_dump.
set(census ${PROJECT_SOURCE_DIR}/runtime/formats/census)
target_sources(clearfiber_profiler PRIVATE
    ${census}/address_map.c
    ${census}/census.c
    ${census}/census_groups.c
    ${census}/census_text.c
    ${census}/census_waits.c)
