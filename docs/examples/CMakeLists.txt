# add_example(NAME OUTPUT_PATTERN [ARGUMENT...]) builds NAME.c, and tests what it prints.
function(add_example name pattern)
    add_executable(example_${name} ${name}.c)
    target_link_libraries(example_${name} PRIVATE clearfiber)
    if(COMMAND clf_register_test)
        clf_register_test(example_${name} LABELS examples
            COMMAND ${PROJECT_SOURCE_DIR}/tests/tools/expect.sh says ${pattern}
                    $<TARGET_FILE:example_${name}> ${ARGN})
    endif()
endfunction()

add_example(fan_out "^78498 primes")
add_example(pipeline "below 1000000 is 492113 to 492227" 1000000)

# tests/io runs these.
foreach(name checksum http_server)
    add_executable(example_${name} ${name}.c)
    target_link_libraries(example_${name} PRIVATE clearfiber)
endforeach()
