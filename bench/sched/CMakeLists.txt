find_package(Boost REQUIRED COMPONENTS fiber)
clf_add_bench(sched SOURCES main.c one_worker.cpp two_workers.c
              LIBRARIES clearfiber Boost::fiber Boost::context)
clf_add_go_peer(sched peer.go)

# Each has its own copy of the worker's loop, which emits every event that a yield can cause.
foreach(hooks with without)
    add_executable(yield_${hooks}_hooks yield_alone.c ${PROJECT_SOURCE_DIR}/runtime/sched/worker.c)
    target_link_libraries(yield_${hooks}_hooks PRIVATE clearfiber clearfiber_internals)
    string(TOUPPER ${hooks} macro)
    target_compile_definitions(bench_sched PRIVATE ${macro}_HOOKS="$<TARGET_FILE:yield_${hooks}_hooks>")
    add_dependencies(bench_sched yield_${hooks}_hooks)
endforeach()
target_compile_definitions(yield_without_hooks PRIVATE CLF_WITHOUT_EVENTS)
set_target_properties(yield_without_hooks PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
