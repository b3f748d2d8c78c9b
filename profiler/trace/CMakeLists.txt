target_sources(clearfiber_profiler PRIVATE
    flight_file.c
    flight_merge.c
    flight_parse.c
    flight_places.c
    flight_rings.c
    flight_target.c)

# Shared with the library, whose clf_flight_save makes the same export.
set(flight ${PROJECT_SOURCE_DIR}/runtime/formats/flight)
target_sources(clearfiber_profiler PRIVATE ${flight}/activity.c ${flight}/export.c)
