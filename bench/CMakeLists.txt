# Each NAME.c is one program, called bench-NAME. Tally is linked as PAPI is: shared.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench-${name} ${source})
  target_link_libraries(bench-${name} PRIVATE tally_profile_shared papi m Threads::Threads)
endforeach()
