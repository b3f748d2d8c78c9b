foreach(topic elf_notes lock maps_line)
    clf_add_test(base_${topic} SOURCES ${topic}_test.c
                 LIBRARIES clearfiber clearfiber_internals test_support LABELS unit)
endforeach()
