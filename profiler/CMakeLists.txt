find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET zlib libzstd liblzma)
find_package(Threads REQUIRED)

# Everything but the command line, so that tests can link it. Each folder adds its sources.
add_library(clearfiber_profiler STATIC)
target_include_directories(clearfiber_profiler PUBLIC
    ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/runtime/include)
# What the command shares with the library, which it does not link.
target_sources(clearfiber_profiler PRIVATE
    ${PROJECT_SOURCE_DIR}/runtime/base/clock.c
    ${PROJECT_SOURCE_DIR}/runtime/base/elf_notes.c
    ${PROJECT_SOURCE_DIR}/runtime/base/maps_line.c
    ${PROJECT_SOURCE_DIR}/runtime/base/safe_read.c)
target_link_libraries(clearfiber_profiler PUBLIC PkgConfig::ELFUTILS
    PRIVATE PkgConfig::JANSSON PkgConfig::COMPRESSION Threads::Threads m)

# Optional: without it libelf inflates debug sections itself, which takes over twice as long.
pkg_check_modules(DEFLATE IMPORTED_TARGET libdeflate)
if(DEFLATE_FOUND)
    target_link_libraries(clearfiber_profiler PRIVATE PkgConfig::DEFLATE)
    set_property(SOURCE symbols/elf_file.c PROPERTY COMPILE_DEFINITIONS CLF_HAS_LIBDEFLATE)
endif()

add_subdirectory(base)
add_subdirectory(profile)
add_subdirectory(symbols)
add_subdirectory(unwind)
add_subdirectory(input)
add_subdirectory(dump)
add_subdirectory(control)
add_subdirectory(record)
add_subdirectory(trace)
add_subdirectory(check)
add_subdirectory(output)
add_subdirectory(cli)
