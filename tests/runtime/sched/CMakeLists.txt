foreach(topic spawn fairness sleep placement cancel group local label nested blocking runtime fork
              misuse no_threads no_memory stack linking)
    clf_add_test(sched_${topic} SOURCES ${topic}_test.c LIBRARIES clearfiber test_support m
                 LABELS unit)
endforeach()
foreach(topic events timers warm workers)
    clf_add_test(sched_${topic} SOURCES ${topic}_test.c
                 LIBRARIES clearfiber clearfiber_internals test_support LABELS unit)
endforeach()
foreach(topic trees pace priority mix relief held load)
    clf_add_test(sched_${topic} SOURCES ${topic}_test.c LIBRARIES clearfiber_checked test_support
                 LABELS unit)
endforeach()
# These run a million turns of portable logic with the validators on, which is slow under emulation.
set_tests_properties(sched_trees sched_mix sched_priority PROPERTIES LABELS scale)
target_link_options(test_sched_load PRIVATE LINKER:--wrap=clock_gettime)
clf_add_test(sched_validators SOURCES validators_test.c LIBRARIES clearfiber_checked test_support
             LABELS unit)
target_compile_options(test_sched_nested PRIVATE -frounding-math)
target_link_options(test_sched_workers PRIVATE LINKER:--wrap=sched_getaffinity)
target_link_options(test_sched_no_threads PRIVATE LINKER:--wrap=pthread_create,--wrap=pthread_join)
# It runs once for each allocation, which takes over a minute under emulation.
set_tests_properties(sched_no_memory PROPERTIES LABELS scale)
target_link_options(test_sched_no_memory PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free
    LINKER:--wrap=mmap,--wrap=munmap,--wrap=mprotect,--wrap=pthread_create)
target_link_options(test_sched_warm PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)

foreach(topic spawn placement)
    clf_add_test(sched_${topic}_shared SOURCES ${topic}_test.c
                 LIBRARIES clearfiber_shared test_support LABELS unit)
endforeach()

clf_add_test(sched_linking_control SOURCES linking_test.c LIBRARIES clearfiber LABELS unit)
target_compile_definitions(test_sched_linking_control PRIVATE WITH_FIBERS)

# The library's own objects take part in the builds of `ci/test toolchains` that use LTO.
clf_add_test(sched_lto SOURCES lto_test.c thread_cache.c LIBRARIES clearfiber test_support
             LABELS unit)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set_target_properties(test_sched_lto PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()

clf_add_test(sched_sweep SOURCES sweep_test.c LIBRARIES clearfiber clearfiber_internals test_support
             LABELS scale)
target_link_options(test_sched_sweep PRIVATE LINKER:--wrap=madvise)
clf_add_test(sched_crowd SOURCES crowd_test.c LIBRARIES clearfiber test_support LABELS scale)
foreach(topic map_limit million)
    clf_add_test(sched_${topic} SOURCES ${topic}_test.c parked.c LIBRARIES clearfiber test_support
                 LABELS scale hardware)
endforeach()
