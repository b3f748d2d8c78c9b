enable_language(CXX)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

# clf_register_test(NAME COMMAND ... [LABELS ...] [TIMEOUT seconds])
# A test that cannot run here exits with 77, which CTest reports as a skip. The timeout only
# ends a hang, so it is far above what the longest test takes on one busy CPU.
function(clf_register_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "COMMAND;LABELS")
    if(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 900)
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

# Another build of an object library's sources, whose users get the same flags.
function(add_copy_of objects name)
    get_target_property(sources ${objects} SOURCES)
    get_target_property(source_dir ${objects} SOURCE_DIR)
    list(TRANSFORM sources PREPEND ${source_dir}/ REGEX "^[^/$]")
    add_library(${name} STATIC ${sources})
    foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES
                     C_VISIBILITY_PRESET POSITION_INDEPENDENT_CODE)
        get_property(value TARGET ${objects} PROPERTY ${property})
        set_property(TARGET ${name} PROPERTY ${property} "${value}")
    endforeach()
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_compile_options(${name} PUBLIC "$<$<COMPILE_LANGUAGE:C>:${ARGN}>")
    get_target_property(libraries ${objects} LINK_LIBRARIES)
    target_link_libraries(${name} PUBLIC ${libraries} Threads::Threads)
endfunction()

function(add_library_copy name)
    add_copy_of(clearfiber_objects ${name} ${ARGN})
endfunction()

add_subdirectory(support)
if(TARGET test_enforce_bti)
    link_libraries(test_enforce_bti)
endif()
add_subdirectory(arch)
add_subdirectory(runtime)
add_subdirectory(stacks)
add_subdirectory(tools)
add_subdirectory(docs)
add_subdirectory(install)
add_subdirectory(soak)
if(CLEARFIBER_TEST_GUEST) # which runs the perf suite and the recorder, and writes a core for gdb
    add_subdirectory(profiler/gdb)
    add_subdirectory(profiler/record)
elseif(CLEARFIBER_PROFILER)
    add_subdirectory(profiler)
endif()
