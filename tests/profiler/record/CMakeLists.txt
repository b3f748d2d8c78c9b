# It links the library, so it follows the build type, unlike the other fixtures.
add_executable(record_subject subject.c)
target_compile_options(record_subject PRIVATE -O2)
target_link_libraries(record_subject PRIVATE clearfiber ${CMAKE_DL_LIBS} -Wl,--build-id)
if(CLEARFIBER_TEST_GUEST) # in the run that counts instructions, which load cannot upset
    clf_register_test(profiler_record_in_guest LABELS stacks COMMAND
        ${CMAKE_CURRENT_SOURCE_DIR}/in_guest.sh $<TARGET_FILE:clearfiber_cli> $<TARGET_FILE:record_subject>)
    return()
endif()
set_target_properties(record_subject PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FIXTURE_DIRECTORY})

add_library(record_test_support STATIC recordings.c)
target_link_libraries(record_test_support PUBLIC check_test_support clearfiber_profiler)
target_compile_definitions(record_test_support PUBLIC SOURCE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(record_test_support record_subject)

clf_add_test(profiler_record SOURCES record_test.c LIBRARIES check_test_support LABELS perf)
clf_add_test(profiler_record_bounds SOURCES bounds_test.c LIBRARIES record_test_support)
foreach(name stacks processes)
    clf_add_test(profiler_record_${name} SOURCES ${name}_test.c LIBRARIES record_test_support
                 LABELS perf)
endforeach()
clf_add_test(profiler_record_privileged SOURCES privileged_test.c LIBRARIES record_test_support
             LABELS perf root)
