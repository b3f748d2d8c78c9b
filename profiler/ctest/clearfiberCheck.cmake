# clearfiber_add_check(NAME name [REQUIRE_PERF] [WORKING_DIRECTORY directory]
#                      [OPTIONS option...] COMMAND target-or-program [argument...])
#
# Adds a test that passes if `clearfiber check OPTIONS -- COMMAND` finds the stacks sound. Where
# perf is missing or forbidden the test is skipped, or with REQUIRE_PERF fails.
function(clearfiber_add_check)
    cmake_parse_arguments(PARSE_ARGV 0 arg "REQUIRE_PERF" "NAME;WORKING_DIRECTORY" "OPTIONS;COMMAND")
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "clearfiber_add_check: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    endif()
    if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
        message(FATAL_ERROR "clearfiber_add_check needs a NAME and a COMMAND")
    endif()
    if(NOT DEFINED arg_WORKING_DIRECTORY)
        set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    endif()

    # Cut off as text, since list() would split an argument that holds a semicolon.
    string(REGEX MATCH "^[^;]*" program "${arg_COMMAND}")
    string(LENGTH "${program}" length)
    string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
    # Decided when generating, so that the target may be defined later.
    if(program MATCHES "^[A-Za-z0-9_.:+-]+$")
        set(exists "$<TARGET_EXISTS:${program}>")
        set(program "$<${exists}:$<TARGET_FILE:${program}>>$<$<NOT:${exists}>:${program}>")
    endif()

    set(command clearfiber) # from PATH, if this build of the library came without it
    if(TARGET clearfiber::cli)
        set(command "$<TARGET_FILE:clearfiber::cli>")
    endif()
    add_test(NAME "${arg_NAME}" WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
             COMMAND /bin/sh "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run-check.sh"
                     "${command}" ${arg_OPTIONS} -- "${program}" ${arguments})
    if(NOT arg_REQUIRE_PERF)
        set_tests_properties("${arg_NAME}" PROPERTIES SKIP_RETURN_CODE 77)
    endif()
endfunction()
