foreach(route find_package add_subdirectory fetch_content pkg_config bare_copy single_header
    two_namespaces two_versions dispatch_x86 dispatch_arm model_installed model_from_git macros
    headers_gcc headers_clang)
  add_test(NAME "vendoring: ${route}" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${route})
endforeach()
