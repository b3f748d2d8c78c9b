# docs/examples adds the files that the manual may quote to this target's FILES.
add_custom_target(docs_samples)

set(checker ${CMAKE_CURRENT_SOURCE_DIR}/check_manual.py)
clf_register_test(manual LABELS examples
    COMMAND ${checker} ${PROJECT_SOURCE_DIR}
            "$<JOIN:$<TARGET_PROPERTY:docs_samples,FILES>,$<COMMA>>")
clf_register_test(manual_catches_faults LABELS examples
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_manual_test.py)
