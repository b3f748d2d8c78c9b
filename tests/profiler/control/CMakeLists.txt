# The guest has no Python, and a sanitizer cannot be linked statically. tests/runtime/observe has the
# process's side.
if(CLEARFIBER_TEST_GUEST OR CLEARFIBER_TEST_BTI OR CMAKE_C_FLAGS MATCHES "-fsanitize")
    return()
endif()
add_executable(control_subject subject.c)
target_link_libraries(control_subject PRIVATE clearfiber clearfiber_internals -Wl,--build-id)
target_compile_options(control_subject PRIVATE -fno-optimize-sibling-calls)
add_executable(control_subject_static subject.c)
target_link_libraries(control_subject_static
    PRIVATE clearfiber clearfiber_internals -static -s -Wl,--build-id)

set(driver ${CMAKE_CURRENT_SOURCE_DIR}/control_test.py $<TARGET_FILE:clearfiber_cli>
    $<TARGET_FILE:control_subject> $<TARGET_FILE:control_subject_static>)
clf_register_test(control_labels COMMAND ${driver} Labels LABELS perf)
clf_register_test(control_waits COMMAND ${driver} Waits Commands)
clf_register_test(control_others COMMAND ${driver} Others LABELS perf root)
