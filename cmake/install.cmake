# Installs the headers, the CMake package and the pkg-config file. All are relocatable.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/convkit)
install(DIRECTORY include/convkit DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS convkit EXPORT convkit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT convkit NAMESPACE convkit:: FILE convkit-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(convkit-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/convkit-config.cmake cmake/convkit-xsimd.cmake cmake/convkit-dispatch.cmake
  cmake/convkit-model.cmake cmake/convkit-model-flags.cmake cmake/convkit-model-repair.cmake
  ${PROJECT_BINARY_DIR}/convkit-config-version.cmake DESTINATION ${package_dir})

install(DIRECTORY cmake/dispatch DESTINATION ${package_dir})
install(DIRECTORY cmake/compiler/convkit_model DESTINATION ${package_dir}/compiler
  PATTERN __pycache__ EXCLUDE)

file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_DATADIR}/cmake/convkit ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(READ cmake/convkit-model.py command)
string(REPLACE "\"../include\"" "\"${headers}\"" command "${command}")
file(WRITE ${PROJECT_BINARY_DIR}/convkit-model.py "${command}")
install(PROGRAMS ${PROJECT_BINARY_DIR}/convkit-model.py DESTINATION ${package_dir})

file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(WRITE ${PROJECT_BINARY_DIR}/convkit.pc
  "Name: convkit\n"
  "Description: ${PROJECT_DESCRIPTION}\n"
  "Version: ${PROJECT_VERSION}\n"
  "Cflags: -I\${pcfiledir}/${headers}\n")
install(FILES ${PROJECT_BINARY_DIR}/convkit.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
