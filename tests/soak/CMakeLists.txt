# `ci/test soak` runs the program for ten minutes. These tests show that it runs, and can fail.
if(CMAKE_CROSSCOMPILING)
    return()
endif()
# A sanitizer has its own stand-ins for malloc and mmap, and keeps what is freed.
if(NOT TARGET clearfiber_sampler OR NOT TARGET clearfiber_intercept OR
   CMAKE_C_FLAGS MATCHES -fsanitize)
    clf_register_test(soak LABELS soak
        COMMAND sh -c "echo 'the soak needs the sampler, interception, and no sanitizer'; exit 77")
    return()
endif()

set(world ../runtime/sched/stress/world.c)
add_library(soak_objects OBJECT audit.c channel_scene.c counter_scene.c counts.c fiber_scenes.c
    flight.c held_scene.c io_scenes.c job.c main.c monitor.c outsider.c pthread_scene.c runtimes.c
    system.c tools.c ${world} ../runtime/io/ends.c)
set_source_files_properties(${world} PROPERTIES
    COMPILE_DEFINITIONS clf_blocking_on=blocking_until_accepted)
target_link_libraries(soak_objects PUBLIC clearfiber_checked clearfiber_sampler test_support
    PRIVATE clearfiber_internals)
target_sources(soak_objects INTERFACE $<TARGET_OBJECTS:clearfiber_intercept_objects>)
foreach(name malloc calloc aligned_alloc strdup realloc reallocarray open_memstream free
             pthread_create pthread_join)
    target_link_options(soak_objects INTERFACE LINKER:--wrap=${name})
endforeach()

# The monitor ends a run that hangs, so ctest's limit need not depend on the machine's speed.
set(timeout 900)

add_executable(soak)
target_link_libraries(soak PRIVATE soak_objects)
clf_register_test(soak LABELS soak TIMEOUT ${timeout} COMMAND soak 1 1)

add_executable(soak_faulty faults.c ../runtime/sched/stress/faults.c)
target_link_libraries(soak_faulty PRIVATE soak_objects)
foreach(name channel_send mutex_unlock sleep write pwrite sampler_stop counters_read_sized
             worker_counters_read_sized metrics_format flight_save)
    target_link_options(soak_faulty PRIVATE LINKER:--wrap=clf_${name})
endforeach()

# add_fault_test(FAULT PATTERN SECONDS). The run ends as the fault is caught.
function(add_fault_test fault pattern seconds)
    clf_register_test(soak_catches_${fault} LABELS soak TIMEOUT ${timeout}
        COMMAND ${PROJECT_SOURCE_DIR}/tests/tools/expect.sh fails ${pattern}
                env FAULT=${fault} $<TARGET_FILE:soak_faulty> ${seconds} 1)
endfunction()

add_fault_test(hang "reached the planted hang.*hung: .*(fiber|no dump)" 600)
add_fault_test(lost "not true: !is_lost" 600)
add_fault_test(doubled "not true: !is_doubled" 600)
foreach(fault lost_bytes doubled_bytes lost_file_bytes)
    add_fault_test(${fault} "not true: are_bytes_intact" 600)
endforeach()
foreach(fault allocations mapped descriptors threads)
    add_fault_test(${fault} "leaked ${fault}" 0)
endforeach()
if(EXISTS /proc/self/timers)
    add_fault_test(kernel "leaked kernel timers" 0)
endif()
add_fault_test(timer "not true: counters.timers == 0" 0)
add_fault_test(counter "not true: never_went_back" 600)
add_fault_test(metrics "not true: is_text_whole" 0)
add_fault_test(cut_flight "not true: is_whole" 0)
add_fault_test(stray_flight "not true: !has_left_a_file" 0)
add_fault_test(growth "not true: is_flat" 0)
