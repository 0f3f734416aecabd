# Defines nnapi::neuralnetworks, nnapi::android, nnapi::log and nnapi::sync.
# With COMPONENTS ndk, also the bare names that an NDK project links, which define __ANDROID_API__.

get_filename_component(_nnapi_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

foreach(_nnapi_name neuralnetworks android log sync)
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
    target_compile_options(${_nnapi_name} INTERFACE -includeandroid/api-level.h)
  endif()
endforeach()

unset(_nnapi_name)
unset(_nnapi_prefix)
