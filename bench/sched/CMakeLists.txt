find_package(Boost REQUIRED COMPONENTS fiber)
add_library(sched_one_worker STATIC one_worker.cpp)
target_link_libraries(sched_one_worker PUBLIC bench_harness clearfiber_shared Boost::fiber Boost::context)
clf_add_bench(sched SOURCES main.c long_work.c ring.cpp two_workers.c with_threads.c
              LIBRARIES sched_one_worker)
clf_add_go_peer(sched peer.go)
