find_package(Boost REQUIRED COMPONENTS fiber)
clf_add_bench(sched SOURCES main.c one_worker.cpp ring.cpp two_workers.c
              LIBRARIES clearfiber_shared Boost::fiber Boost::context)
clf_add_go_peer(sched peer.go)
