clf_add_test(profiler_machine SOURCES machine_test.c LIBRARIES clearfiber_profiler)
clf_add_test(profiler_symbol_text SOURCES text_test.c LIBRARIES clearfiber_profiler)

add_executable(name_addresses name_addresses.c)
target_link_libraries(name_addresses PRIVATE clearfiber_profiler)

# The scripts compile their own programs, in each way that they test.
if(NOT CMAKE_CROSSCOMPILING)
    foreach(script files chains identity)
        clf_register_test(profiler_names_${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test
            $<TARGET_FILE_DIR:name_addresses> $<TARGET_FILE_DIR:clearfiber_cli>)
    endforeach()
    set_tests_properties(profiler_names_chains profiler_names_identity PROPERTIES LABELS perf)
endif()
