add_library(unwind_test_support STATIC stacks.c)
target_link_libraries(unwind_test_support PUBLIC check_test_support clearfiber_profiler)
# The programs under test must not vary with the build type, nor follow it into a sanitizer.
target_compile_definitions(unwind_test_support PUBLIC
    SOURCE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}" WORKLOAD="$<TARGET_FILE:workload_framed>")
add_dependencies(unwind_test_support workload_framed)

clf_add_test(profiler_classify SOURCES classify_test.c LIBRARIES clearfiber_profiler)

if(NOT CMAKE_CROSSCOMPILING)
    clf_add_test(profiler_unwind_recorded SOURCES recorded_test.c LIBRARIES unwind_test_support
                 LABELS perf)
    clf_add_test(profiler_unwind_synthetic SOURCES synthetic_test.c LIBRARIES unwind_test_support)
endif()
