add_executable(test_profiler_flight flights.c main.c events_test.c)
target_link_libraries(test_profiler_flight PRIVATE
    clearfiber clearfiber_profiler check_test_support test_support)
target_compile_options(test_profiler_flight PRIVATE -fno-optimize-sibling-calls)
foreach(group events)
    clf_register_test(profiler_flight_${group} COMMAND test_profiler_flight ${group} LABELS dump)
endforeach()
