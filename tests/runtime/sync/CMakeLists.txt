foreach(topic waits mutex rwlock cond counter barrier once channel large_items select ticker
              misuse)
    clf_add_test(sync_${topic} SOURCES ${topic}_test.c LIBRARIES clearfiber test_support
                 LABELS unit)
endforeach()
target_sources(test_sync_waits PRIVATE subjects.c)

clf_add_test(sync_waits_shared SOURCES waits_test.c subjects.c
             LIBRARIES clearfiber_shared test_support LABELS unit)
set_target_properties(test_sync_waits_shared PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
clf_add_test(sync_validators SOURCES validators_test.c LIBRARIES clearfiber_checked test_support
             LABELS unit)
target_compile_options(test_sync_validators PRIVATE -fno-strict-aliasing) # as in the library
