add_executable(gdb_subject subject.c)
target_compile_options(gdb_subject PRIVATE -O0 -g -U_FORTIFY_SOURCE)
target_link_libraries(gdb_subject PRIVATE clearfiber_shared test_support PkgConfig::CMOCKA)

set(driver ${CMAKE_CURRENT_SOURCE_DIR}/gdb_test.py)
clf_register_test(gdb_live COMMAND ${driver} live $<TARGET_FILE:gdb_subject>)
add_executable(gdb_crowd crowd.c)
target_compile_options(gdb_crowd PRIVATE -O0 -g -U_FORTIFY_SOURCE)
target_link_libraries(gdb_crowd PRIVATE clearfiber_shared test_support PkgConfig::CMOCKA)
clf_register_test(gdb_groups COMMAND ${driver} groups $<TARGET_FILE:gdb_crowd>)
clf_register_test(gdb_core COMMAND ${driver} core $<TARGET_FILE:gdb_subject>)
clf_register_test(gdb_installed COMMAND ${driver} installed $<TARGET_FILE:gdb_subject>
                  ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}/profiler/gdb $<TARGET_FILE:clearfiber_shared>)
