target_sources(clearfiber_profiler PRIVATE
    blame.c
    durations.c
    findings.c
    flight_file.c
    flight_merge.c
    flight_parse.c
    flight_places.c
    flight_rings.c
    flight_target.c
    history.c
    lanes.c
    roles.c
    stretches.c
    trace.c)

# Shared with the library, whose clf_flight_save makes the same export.
set(flight ${PROJECT_SOURCE_DIR}/runtime/formats/flight)
target_sources(clearfiber_profiler PRIVATE ${flight}/activity.c ${flight}/export.c)
