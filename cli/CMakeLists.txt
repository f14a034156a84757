file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(tally ${sources})
target_include_directories(tally PRIVATE .)
# Linked statically: one library fewer to load is a measurable part of start-up.
target_link_libraries(tally PRIVATE tally_static)
set_target_properties(tally PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
