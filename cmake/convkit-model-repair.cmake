# A script. It deletes all that a model's build has made, unless that build finished.
file(GLOB generated LIST_DIRECTORIES OFF "${FOLDER}/*")
file(READ "${NOTES}/products.txt" products)
foreach(file IN LISTS generated products)
  if(EXISTS "${file}" AND NOT (EXISTS "${NOTES}/finished" AND "${NOTES}/finished" IS_NEWER_THAN "${file}"))
    # The stamp goes first, in case this is killed too.
    file(REMOVE "${NOTES}/finished" ${generated} ${products})
    break()
  endif()
endforeach()
