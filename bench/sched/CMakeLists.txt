find_package(Boost REQUIRED COMPONENTS fiber)
clf_add_bench(sched SOURCES main.c one_worker.cpp two_workers.c
              LIBRARIES clearfiber Boost::fiber Boost::context)
clf_add_go_peer(sched peer.go)

# Each has its own copy of the worker's loop, which emits every event that a yield can cause.
foreach(events with without)
    add_executable(yield_${events}_events yield_alone.c ${PROJECT_SOURCE_DIR}/runtime/sched/worker.c)
    target_link_libraries(yield_${events}_events PRIVATE clearfiber clearfiber_internals)
    string(TOUPPER ${events} macro)
    target_compile_definitions(bench_sched
        PRIVATE ${macro}_EVENTS_PROGRAM="$<TARGET_FILE:yield_${events}_events>")
    add_dependencies(bench_sched yield_${events}_events)
endforeach()
target_compile_definitions(yield_without_events PRIVATE CLF_WITHOUT_EVENTS)
set_target_properties(yield_without_events PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
