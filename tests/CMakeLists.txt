enable_language(CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

# clf_register_test(NAME COMMAND ... [LABELS ...] [TIMEOUT seconds])
# A test that cannot run here exits with 77, which CTest reports as a skip.
function(clf_register_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "COMMAND;LABELS")
    if(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 120)
    endif()
    add_test(NAME ${name} COMMAND ${arg_COMMAND})
    set_tests_properties(${name} PROPERTIES
        SKIP_RETURN_CODE 77 TIMEOUT ${arg_TIMEOUT} LABELS "${arg_LABELS}")
endfunction()

# clf_add_test(NAME SOURCES ... [LIBRARIES ...] [LABELS ...] [TIMEOUT seconds])
# Builds the cmocka program test_NAME and registers it.
function(clf_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "SOURCES;LIBRARIES;LABELS")
    add_executable(test_${name} ${arg_SOURCES})
    target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} PkgConfig::CMOCKA)
    clf_register_test(${name} COMMAND test_${name} LABELS ${arg_LABELS} TIMEOUT ${arg_TIMEOUT})
endfunction()

add_subdirectory(support)
add_subdirectory(stack)
add_subdirectory(coro)
add_subdirectory(stacks)
add_subdirectory(tools)
if(CLEARFIBER_PROFILER)
    add_subdirectory(profiler)
endif()
