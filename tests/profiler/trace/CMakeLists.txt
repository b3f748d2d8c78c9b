add_library(trace_story STATIC story.c story_file.c ../flight/saved.c)
target_link_libraries(trace_story PUBLIC clearfiber_profiler check_test_support m)
foreach(name arithmetic verdicts)
    clf_add_test(profiler_trace_${name} SOURCES ${name}_test.c LIBRARIES trace_story LABELS unit)
endforeach()

add_executable(trace_subject subject.cc)
target_link_libraries(trace_subject PRIVATE clearfiber)
if(TARGET clearfiber_intercept)
    target_link_libraries(trace_subject PRIVATE clearfiber_intercept)
    target_compile_definitions(trace_subject PRIVATE INTERCEPTS)
endif()
clf_register_test(profiler_trace_planted LABELS dump
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/planted_test.py
            $<TARGET_FILE:clearfiber_cli> $<TARGET_FILE:example_slow_server>
            $<TARGET_FILE:trace_subject>)
