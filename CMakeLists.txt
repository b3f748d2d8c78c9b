cmake_minimum_required(VERSION 3.21)
project(clearfiber LANGUAGES C ASM
        DESCRIPTION "Fibers whose stacks every profiler and debugger can read")
# Given to project(), it would also become the version of a parent project that has none.
set(PROJECT_VERSION 1.1.0)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "clearfiber supports Linux only, not ${CMAKE_SYSTEM_NAME}.")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(CLF_ARCH x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(CLF_ARCH aarch64)
else()
    message(FATAL_ERROR "clearfiber supports x86_64 and aarch64 only, not ${CMAKE_SYSTEM_PROCESSOR} "
                        "with ${CMAKE_SIZEOF_VOID_P}-byte pointers.")
endif()

option(CLEARFIBER_PROFILER "Build the clearfiber command" ${PROJECT_IS_TOP_LEVEL})
option(CLEARFIBER_INSTALL "Add clearfiber to what is installed" ${PROJECT_IS_TOP_LEVEL})
option(CLEARFIBER_BENCH "Build the benchmarks (needs Boost)" OFF)
option(CLEARFIBER_IO_URING "Use liburing where it is found" ON)
option(CLEARFIBER_WERROR "Treat warnings as errors" OFF)
option(CLEARFIBER_FRAME_POINTERS "Keep frame pointers, which `perf record -g` needs" ON)

if(PROJECT_IS_TOP_LEVEL)
    option(BUILD_TESTING "Build the tests" ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

# It fills the cache, which may be a parent's.
if(CLEARFIBER_INSTALL)
    include(GNUInstallDirs)
    set(CLF_PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/clearfiber)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_STANDARD 17)

# These apply to this directory and below, so a parent project's flags stay as they are.
add_compile_definitions(_GNU_SOURCE)
set(strict_warnings -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wcast-qual
                    -Wpointer-arith -Wwrite-strings)
add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:${strict_warnings}>"
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    $<$<BOOL:${CLEARFIBER_WERROR}>:-Werror>)

set(CLF_FRAME_POINTER_FLAGS -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer)
if(CLEARFIBER_FRAME_POINTERS)
    add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${CLF_FRAME_POINTER_FLAGS}>")
else()
    add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-fomit-frame-pointer>)
endif()

add_subdirectory(runtime)
if(CLEARFIBER_PROFILER)
    add_subdirectory(profiler)
endif()
add_subdirectory(profiler/sampler)
add_subdirectory(profiler/ctest)
if(CLEARFIBER_INSTALL)
    add_subdirectory(profiler/gdb)
    add_subdirectory(docs/man)
    install(FILES README.md TYPE DOC)
    install(DIRECTORY docs TYPE DOC PATTERN man EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
    # Last, where it will be read.
    install(SCRIPT ${PROJECT_BINARY_DIR}/runtime/loader_advice.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(docs/examples)
endif()
if(CLEARFIBER_BENCH)
    add_subdirectory(bench)
endif()
if(PROJECT_IS_TOP_LEVEL AND CLEARFIBER_INSTALL)
    include(ci/deb/package.cmake)
endif()
