# docs/examples adds the files that the manual may quote to this target's FILES.
add_custom_target(docs_samples)

# The Boost side of migrating.md. docs/examples runs it beside the ported side.
set_property(TARGET docs_samples APPEND PROPERTY FILES tests/docs/unported.cc)
if(CLEARFIBER_BENCH AND NOT CMAKE_CROSSCOMPILING)
    find_package(Boost REQUIRED COMPONENTS fiber context)
    add_executable(docs_unported unported.cc)
    target_compile_options(docs_unported PRIVATE -O0 -g1) # which compiles far sooner
    target_link_libraries(docs_unported PRIVATE Boost::fiber Boost::context test_support)
endif()

set(checker ${CMAKE_CURRENT_SOURCE_DIR}/check_manual.py)
clf_register_test(manual LABELS examples
    COMMAND ${checker} ${PROJECT_SOURCE_DIR}
            "$<JOIN:$<TARGET_PROPERTY:docs_samples,FILES>,$<COMMA>>")
clf_register_test(manual_catches_faults LABELS examples
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_manual_test.py)
