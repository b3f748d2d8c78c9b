pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
set(FIXTURE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fixtures/bin)
add_subdirectory(fixtures)

add_library(check_test_support STATIC support/command.c)
target_compile_definitions(check_test_support PRIVATE
    CLI_DIRECTORY="$<TARGET_FILE_DIR:clearfiber_cli>" FIXTURE_DIRECTORY="${FIXTURE_DIRECTORY}")
target_link_libraries(check_test_support
    PUBLIC PkgConfig::JANSSON PkgConfig::CMOCKA PRIVATE clearfiber_profiler)
add_dependencies(check_test_support clearfiber_cli check_fixtures)

add_subdirectory(check)
add_subdirectory(cli)
add_subdirectory(dump)
add_subdirectory(flight)
add_subdirectory(gdb)
add_subdirectory(input)
add_subdirectory(fuzz)
add_subdirectory(symbols)
add_subdirectory(output)
add_subdirectory(profile)
add_subdirectory(record)
add_subdirectory(sampler)
add_subdirectory(unwind)
