if(CLF_ARCH STREQUAL "x86_64")
    clf_add_test(profiler_causes SOURCES causes_test.c LIBRARIES check_test_support LABELS perf)
endif()
clf_add_test(profiler_events SOURCES events_test.c LIBRARIES perf_data_generator LABELS perf)
clf_add_test(profiler_healthy SOURCES healthy_test.c LIBRARIES check_test_support LABELS perf)
clf_add_test(profiler_perf_script SOURCES perf_script_test.c LIBRARIES clearfiber_profiler)
clf_add_test(profiler_remedies SOURCES remedies_test.c LIBRARIES check_test_support clearfiber_profiler
             LABELS perf)
target_compile_definitions(test_profiler_remedies PRIVATE
    SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/../fixtures/recursing.c")
if(NOT CMAKE_CROSSCOMPILING)
    clf_add_test(profiler_objects SOURCES objects_test.c LIBRARIES unwind_test_support LABELS perf)
endif()
