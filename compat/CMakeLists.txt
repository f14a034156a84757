# Other systems' interfaces, as thin layers on include/tally.
add_subdirectory(pmc)
add_subdirectory(perfmon)
