add_subdirectory(controls)
add_subdirectory(proof)
add_subdirectory(perf)
