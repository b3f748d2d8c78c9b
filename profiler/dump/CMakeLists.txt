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
    stacks_unwind.c
    target.c)

# Shared with the library, whose clf_dump takes the same census.
set(census ${PROJECT_SOURCE_DIR}/runtime/formats/census)
target_sources(clearfiber_profiler PRIVATE
    ${census}/address_map.c
    ${census}/census.c
    ${census}/census_groups.c
    ${census}/census_text.c
    ${census}/census_waits.c)
