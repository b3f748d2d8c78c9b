# The program to read from outside. The second build has no frame pointers, and the shared library.
add_executable(flight_subject scenes.c)
target_link_libraries(flight_subject PRIVATE clearfiber)
add_executable(flight_subject_bare scenes.c)
target_link_libraries(flight_subject_bare PRIVATE $<TARGET_FILE:clearfiber_shared> Threads::Threads)
add_dependencies(flight_subject_bare clearfiber_shared)
target_include_directories(flight_subject_bare PRIVATE
    $<TARGET_PROPERTY:clearfiber_shared,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(flight_subject_bare PRIVATE -fomit-frame-pointer)
target_link_options(flight_subject_bare PRIVATE LINKER:-rpath,$<TARGET_FILE_DIR:clearfiber_shared>)
set_target_properties(flight_subject_bare PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(flight_subject flight_subject_bare PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${FIXTURE_DIRECTORY})

add_executable(test_profiler_flight
    events_test.c flights.c main.c saving_test.c target_test.c ../dump/damage.c ../dump/subject.c)
target_link_libraries(test_profiler_flight PRIVATE
    clearfiber clearfiber_profiler check_test_support test_support)
add_dependencies(test_profiler_flight flight_subject flight_subject_bare)
foreach(target flight_subject flight_subject_bare test_profiler_flight)
    target_compile_options(${target} PRIVATE -g -fno-optimize-sibling-calls)
endforeach()
foreach(group events saving live core gcore)
    clf_register_test(profiler_flight_${group} COMMAND test_profiler_flight ${group} LABELS dump)
endforeach()

clf_add_test(profiler_flight_file SOURCES file_test.c saved.c
    LIBRARIES clearfiber_profiler test_support)
