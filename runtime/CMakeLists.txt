set(arch_dir ${PROJECT_SOURCE_DIR}/arch)
set(public_includes ${CMAKE_CURRENT_SOURCE_DIR}/include ${arch_dir}/${CLF_ARCH}/include)

# For the library's own sources, and for tests that look inside it.
add_library(clearfiber_internals INTERFACE)
target_include_directories(clearfiber_internals INTERFACE
    ${public_includes} ${CMAKE_CURRENT_SOURCE_DIR} ${arch_dir} ${arch_dir}/${CLF_ARCH})

add_library(clearfiber_objects OBJECT
    ${arch_dir}/${CLF_ARCH}/switch.S
    ${arch_dir}/gate.c
    base/cfi.c
    base/clock.c
    base/elf_notes.c
    base/futex.c
    base/lock.c
    base/maps_line.c
    base/message.c
    base/options.c
    base/own_call.c
    base/own_fd.c
    base/safe_read.c
    base/signals.c
    base/stay_loaded.c
    base/texts.c
    base/thread_settings.c
    formats/census/address_map.c
    formats/census/census.c
    formats/census/census_groups.c
    formats/census/census_text.c
    formats/census/census_waits.c
    formats/flight/activity.c
    formats/flight/export.c
    formats/tally/maps.c
    formats/tally/pprof.c
    formats/tally/set.c
    formats/tally/tally.c
    stack/counters.c
    stack/os.c
    stack/pool.c
    stack/residency.c
    stack/slab.c
    stack/trace.c
    coro/coro.c
    coro/detour.c
    coro/high_water.c
    coro/overflow.c
    coro/shrink.c
    coro/thread.c
    coro/tools.c
    coro/unwind.c
    sched/blocking.c
    sched/cpus.c
    sched/delays.c
    sched/errand.c
    sched/events.c
    sched/fiber.c
    sched/group.c
    sched/host.c
    sched/idle.c
    sched/label.c
    sched/lanes.c
    sched/load.c
    sched/local.c
    sched/move.c
    sched/own_pool.c
    sched/pace.c
    sched/records.c
    sched/relief.c
    sched/runq.c
    sched/runq_shared.c
    sched/runq_validate.c
    sched/runtime.c
    sched/spawn.c
    sched/sweep.c
    sched/timers.c
    sched/trees.c
    sched/turn.c
    sched/wait.c
    sched/waitq.c
    sched/worker.c
    sched/yield.c
    sync/barrier.c
    sync/channel.c
    sync/counter.c
    sync/mutex.c
    sync/once.c
    sync/rwlock.c
    sync/select.c
    sync/ticker.c
    io/batch.c
    io/connection.c
    io/descriptor.c
    io/device.c
    io/dial.c
    io/file.c
    io/listen.c
    io/operation.c
    io/path.c
    io/pipe.c
    io/poll.c
    io/poller.c
    io/process.c
    io/reader.c
    io/ready.c
    io/resolve.c
    io/tcp.c
    io/thread_wait.c
    io/transfer.c
    io/writer.c
    observe/cfi/cursor.c
    observe/cfi/eh_frame.c
    observe/cfi/program.c
    observe/cfi/rules.c
    observe/control/control.c
    observe/control/lease.c
    observe/counters.c
    observe/metrics.c
    observe/dump.c
    observe/labels/perf_labels.c
    observe/labels/perf_map.c
    observe/layout.c
    observe/names.c
    observe/observers.c
    observe/trace/clock.c
    observe/trace/places.c
    observe/trace/recorder.c
    observe/trace/rings.c
    observe/trace/save.c
    observe/trace/transcribe.c
    observe/waits/wait_profile.c
    observe/waits/wait_sampling.c
    observe/walk.c
    observe/watchdog/blocked.c
    observe/watchdog/capture.c
    observe/watchdog/stall.c
    observe/watchdog/stall_saver.c
    observe/watchdog/watchdog.c)

find_package(PkgConfig QUIET)
if(CLEARFIBER_IO_URING AND PKG_CONFIG_FOUND)
    pkg_check_modules(CLF_LIBURING QUIET liburing>=2.3)
endif()
if(CLEARFIBER_IO_URING AND CLF_LIBURING_FOUND)
    set(uring_library ${CLF_LIBURING_LDFLAGS})
    # What is installed names it without this machine's directory.
    set(CLF_URING_FLAG -luring)
    target_sources(clearfiber_objects PRIVATE io/ring.c io/ring_setup.c)
    target_include_directories(clearfiber_objects SYSTEM PRIVATE ${CLF_LIBURING_INCLUDE_DIRS})
    target_link_libraries(clearfiber_objects PRIVATE ${uring_library})
else()
    message(STATUS "clearfiber: building without io_uring, which needs liburing 2.3 or later")
    target_sources(clearfiber_objects PRIVATE io/no_ring.c)
endif()
if(CLF_ARCH STREQUAL aarch64)
    target_sources(clearfiber_objects PRIVATE ${arch_dir}/aarch64/exported.c)
endif()
# The PLT costs each call a jump. And on aarch64 GNU ld gives it no CFI, so a signal that arrived in
# a stub could not unwind.
target_compile_options(clearfiber_objects PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-plt>)
# Packing pairs of pointers into vectors only lengthens the paths between switches.
target_compile_options(clearfiber_objects PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-tree-slp-vectorize>)
target_link_libraries(clearfiber_objects PRIVATE clearfiber_internals)
target_compile_definitions(clearfiber_objects PRIVATE CLF_VERSION_TEXT="${PROJECT_VERSION}")
# ThreadSanitizer is told of our synchronisation, and would misread the code behind it.
# Public objects are arrays of words that the library views as structs.
target_compile_options(clearfiber_objects PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-fasynchronous-unwind-tables;-fno-sanitize=thread;-fno-strict-aliasing>")
# gcc instruments at link time under LTO, where it has forgotten -fno-sanitize=thread.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_FLAGS MATCHES "-fsanitize=[a-z,-]*thread")
    target_compile_options(clearfiber_objects PRIVATE -fno-lto)
endif()
# These run while a sanitizer is between two stacks.
set_source_files_properties(coro/detour.c coro/tools.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
set_target_properties(clearfiber_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# What keeps a consumer's own frames readable.
set(consumer_flags -fasynchronous-unwind-tables)
if(CLEARFIBER_FRAME_POINTERS)
    list(APPEND consumer_flags ${CLF_FRAME_POINTER_FLAGS})
endif()

add_library(clearfiber STATIC $<TARGET_OBJECTS:clearfiber_objects>)
add_library(clearfiber_shared SHARED $<TARGET_OBJECTS:clearfiber_objects>)
add_library(clearfiber::clearfiber ALIAS clearfiber)
add_library(clearfiber::shared ALIAS clearfiber_shared)
foreach(library clearfiber clearfiber_shared)
    target_include_directories(${library} INTERFACE
        "$<BUILD_INTERFACE:${public_includes}>" $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_compile_options(${library} INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${consumer_flags}>")
    target_link_libraries(${library} PUBLIC -pthread
        PRIVATE "$<BUILD_INTERFACE:${uring_library}>" $<INSTALL_INTERFACE:${CLF_URING_FLAG}>)
endforeach()

# gcc -static leaves this index out, and perf finds no CFI without it.
target_link_options(clearfiber INTERFACE LINKER:--eh-frame-hdr)

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libclearfiber.map)
set_target_properties(clearfiber_shared PROPERTIES
    OUTPUT_NAME clearfiber EXPORT_NAME shared VERSION ${PROJECT_VERSION} SOVERSION 1
    LINK_DEPENDS ${version_script})
# nodelete: thread destructors and suspended stacks point into the library.
# now: lazy binding saves every vector register on what may be a small stack.
target_link_options(clearfiber_shared PRIVATE
    LINKER:--version-script=${version_script} LINKER:-z,nodelete LINKER:-z,now)

add_subdirectory(context)
add_subdirectory(intercept)

if(NOT CLEARFIBER_INSTALL)
    if(NOT PROJECT_IS_TOP_LEVEL)
        set_target_properties(clearfiber_shared PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    return()
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(clearfiberConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(clearfiberConfig.cmake.in clearfiberConfig.cmake @ONLY)

# Relative to the .pc file, so that `cmake --install --prefix` may choose any prefix.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH CLF_PC_TO_PREFIX ${pc_dir} ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH CLF_PC_TO_INCLUDE ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN consumer_flags " " CLF_PC_FLAGS)
configure_file(clearfiber.pc.in clearfiber.pc @ONLY)
configure_file(loader_advice.cmake.in loader_advice.cmake @ONLY)

install(TARGETS clearfiber clearfiber_shared EXPORT clearfiberTargets)
install(DIRECTORY include/ ${arch_dir}/${CLF_ARCH}/include/ TYPE INCLUDE)
install(EXPORT clearfiberTargets NAMESPACE clearfiber:: DESTINATION ${CLF_PACKAGE_DIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clearfiberConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/clearfiberConfigVersion.cmake
        DESTINATION ${CLF_PACKAGE_DIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clearfiber.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
