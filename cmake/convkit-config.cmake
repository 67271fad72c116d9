include("${CMAKE_CURRENT_LIST_DIR}/convkit-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/convkit-xsimd.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/convkit-dispatch.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/convkit-model.cmake")
