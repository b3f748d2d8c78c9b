clf_add_bench(cxx SOURCES main.c ported.cpp features.cpp LIBRARIES sched_one_worker)
