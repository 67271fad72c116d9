# These check the API and not the kernels, so they are built in the cheapest way.
foreach(program names snippet_api snippet_firmware snippet_getting_started snippet_numbers
    snippet_readme)
  add_executable(released_${program} ${program}.cpp)
  target_compile_options(released_${program} PRIVATE -O0 -DCONVKIT_SCALAR=1)
  add_test(NAME "released: ${program}" COMMAND released_${program})
endforeach()
