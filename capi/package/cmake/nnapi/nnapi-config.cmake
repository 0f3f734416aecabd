# Defines nnapi::neuralnetworks, nnapi::android and nnapi::log.
# With COMPONENTS ndk, also the bare names that an NDK project links: neuralnetworks, android, log.

get_filename_component(_nnapi_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

foreach(_nnapi_name neuralnetworks android log)
  if(NOT TARGET nnapi::${_nnapi_name})
    add_library(nnapi::${_nnapi_name} SHARED IMPORTED)
    set_target_properties(nnapi::${_nnapi_name} PROPERTIES
      IMPORTED_LOCATION "${_nnapi_prefix}/lib/lib${_nnapi_name}.so"
      IMPORTED_SONAME "lib${_nnapi_name}.so"
      INTERFACE_INCLUDE_DIRECTORIES "${_nnapi_prefix}/include")
  endif()
  if("ndk" IN_LIST nnapi_FIND_COMPONENTS AND NOT TARGET ${_nnapi_name})
    add_library(${_nnapi_name} INTERFACE IMPORTED)
    target_link_libraries(${_nnapi_name} INTERFACE nnapi::${_nnapi_name})
  endif()
endforeach()

unset(_nnapi_name)
unset(_nnapi_prefix)
