add_library(unwind_test_support STATIC stacks.c)
target_link_libraries(unwind_test_support PUBLIC check_test_support clearfiber_profiler)
# The programs under test must not vary with the build type, nor follow it into a sanitizer.
target_compile_definitions(unwind_test_support PUBLIC
    SOURCE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}" WORKLOAD="$<TARGET_FILE:workload_framed>")
add_dependencies(unwind_test_support workload_framed)

clf_add_test(profiler_classify SOURCES classify_test.c LIBRARIES clearfiber_profiler clearfiber)
target_include_directories(test_profiler_classify PRIVATE
    $<TARGET_PROPERTY:clearfiber_objects,INCLUDE_DIRECTORIES>)

if(NOT CMAKE_CROSSCOMPILING)
    clf_add_test(profiler_unwind_recorded SOURCES recorded_test.c LIBRARIES unwind_test_support
                 LABELS perf)
    clf_add_test(profiler_agreement SOURCES agreement_test.c LIBRARIES unwind_test_support
                 LABELS perf)
    # It links the library, so it follows the build type, unlike the other fixtures.
    add_executable(our_fiber ../fixtures/our_fiber.c)
    target_link_libraries(our_fiber PRIVATE clearfiber)
    set_target_properties(our_fiber PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FIXTURE_DIRECTORY})
    add_dependencies(test_profiler_agreement our_fiber)
    clf_add_test(profiler_entry_stub SOURCES entry_stub_test.c LIBRARIES unwind_test_support)
    clf_add_test(profiler_unwind_synthetic SOURCES synthetic_test.c LIBRARIES unwind_test_support)
endif()
