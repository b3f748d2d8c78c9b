option(CLEARFIBER_SAMPLER "Build libclearfiber-sampler where libunwind is found"
       ${CLEARFIBER_PROFILER})

set(soname libclearfiber-sampler.so.1)
if(TARGET clearfiber_cli)
    # `clearfiber record` looks for the library from where it is itself: installed, or as built.
    set(to_libraries ../lib)
    if(CLEARFIBER_INSTALL)
        file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    endif()
    set_property(SOURCE ../record/sampler_recorder.c ../record/preload.c
        TARGET_DIRECTORY clearfiber_profiler PROPERTY
        COMPILE_DEFINITIONS CLF_SAMPLER_NAME="${soname}" CLF_TO_LIBRARIES="${to_libraries}")
endif()
if(NOT CLEARFIBER_SAMPLER)
    return()
endif()

# Only the header: the library is loaded at run time, privately. LLVM's libunwind will not do.
include(CheckCSourceCompiles)
find_path(CLF_LIBUNWIND_INCLUDE libunwind-${CLF_ARCH}.h)
check_c_source_compiles("#define _GNU_SOURCE
    #include <dlfcn.h>
    int main(void) { struct dl_find_object found; return _dl_find_object(0, &found); }"
    CLF_HAVE_DL_FIND_OBJECT)
if(NOT CLF_LIBUNWIND_INCLUDE OR NOT CLF_HAVE_DL_FIND_OBJECT)
    message(STATUS "clearfiber: building without the sampler, which needs libunwind and glibc 2.35")
    return()
endif()

find_package(Threads REQUIRED)
set(runtime_dir ${PROJECT_SOURCE_DIR}/runtime)
# It goes into programs that have no sanitizer, and reads their stacks without regard to types.
set(flags -fasynchronous-unwind-tables -fno-sanitize=all -fno-strict-aliasing -fno-plt)

# The sampler has its own copy of these, since the program may not link the library. They are left
# out of the compile commands, because clang-tidy already checks them as part of the library.
add_library(clearfiber_sampler_runtime OBJECT
    ${runtime_dir}/formats/tally/tally.c
    ${runtime_dir}/formats/tally/maps.c
    ${runtime_dir}/formats/tally/pprof.c
    ${runtime_dir}/formats/tally/set.c
    ${runtime_dir}/base/elf_notes.c
    ${runtime_dir}/base/maps_line.c
    ${runtime_dir}/base/options.c
    ${runtime_dir}/base/safe_read.c
    ${runtime_dir}/base/signals.c)
target_include_directories(clearfiber_sampler_runtime PRIVATE ${runtime_dir} ${runtime_dir}/include)
target_compile_options(clearfiber_sampler_runtime PRIVATE ${flags})
set_target_properties(clearfiber_sampler_runtime PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)

add_library(clearfiber_sampler SHARED
    complain.c
    environment.c
    exclusive.c
    file.c
    objects.c
    peek.c
    rules.c
    sampler.c
    samples.c
    scheduler.c
    timers.c
    walk.c
    wrap.c
    wrap_exits.c
    wrap_masks.c
    wrap_signals.c
    wrap_threads.c
    $<TARGET_OBJECTS:clearfiber_sampler_runtime>)
add_library(clearfiber::sampler ALIAS clearfiber_sampler)
target_include_directories(clearfiber_sampler
    PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include;${runtime_dir}/include>"
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${runtime_dir})
target_include_directories(clearfiber_sampler SYSTEM PRIVATE ${CLF_LIBUNWIND_INCLUDE})
target_link_libraries(clearfiber_sampler PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(clearfiber_sampler PRIVATE ${flags})

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libclearfiber-sampler.map)
set_target_properties(clearfiber_sampler PROPERTIES
    OUTPUT_NAME clearfiber-sampler EXPORT_NAME sampler VERSION ${PROJECT_VERSION} SOVERSION 1
    C_VISIBILITY_PRESET hidden LINK_DEPENDS ${version_script})
# nodelete: the handler stays installed. now: a handler must not enter the loader.
target_link_options(clearfiber_sampler PRIVATE -fno-sanitize=all
    LINKER:--version-script=${version_script} LINKER:-z,nodelete LINKER:-z,now)
if(TARGET clearfiber_cli)
    add_dependencies(clearfiber_cli clearfiber_sampler)
endif()

if(NOT CLEARFIBER_INSTALL)
    return()
endif()
file(RELATIVE_PATH CLF_PC_TO_INCLUDE
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(clearfiber-sampler.pc.in clearfiber-sampler.pc @ONLY)
install(TARGETS clearfiber_sampler EXPORT clearfiberTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clearfiber-sampler.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
