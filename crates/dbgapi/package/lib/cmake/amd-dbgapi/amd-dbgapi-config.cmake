get_filename_component(AMD_DBGAPI_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET amd-dbgapi)
  add_library(amd-dbgapi SHARED IMPORTED)
  set_target_properties(amd-dbgapi PROPERTIES
    IMPORTED_LOCATION "${AMD_DBGAPI_PREFIX}/lib/librocm-dbgapi.so.0"
    IMPORTED_SONAME librocm-dbgapi.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${AMD_DBGAPI_PREFIX}/include")
endif()
