# Three generations of libnvidia-ml.so.1, which differ in the symbols that they export. They are
# built without sanitizers, so that Python can load them too.
add_library(nvml_double_scenario OBJECT nvml/scenario.cpp nvml/device.cpp)
target_link_libraries(nvml_double_scenario PUBLIC nvml_header simdjson::simdjson)
set_target_properties(nvml_double_scenario PROPERTIES POSITION_INDEPENDENT_CODE ON)

foreach(driver 470 535 580)
  add_library(nvml_double_${driver} SHARED nvml/generations.cpp nvml/gpm.cpp)
  target_compile_definitions(nvml_double_${driver} PRIVATE DRIVER=${driver})
  target_link_libraries(nvml_double_${driver} PRIVATE nvml_double_scenario)
  set_target_properties(nvml_double_${driver} PROPERTIES
    OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${driver})
endforeach()
