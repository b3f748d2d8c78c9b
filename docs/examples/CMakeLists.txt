add_executable(example_pipeline pipeline.c)
target_link_libraries(example_pipeline PRIVATE clearfiber::clearfiber)

if(BUILD_TESTING)
    clf_register_test(example_pipeline COMMAND example_pipeline 1000000 LABELS examples)
    set_tests_properties(example_pipeline PROPERTIES
        PASS_REGULAR_EXPRESSION "below 1000000 is 492113 to 492227\\.")
endif()
