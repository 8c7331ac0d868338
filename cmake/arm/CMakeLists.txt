# Builds the libraries of deps/arm-sources.txt for aarch64. SOURCES has a folder with the files of each.
cmake_minimum_required(VERSION 3.25)
project(arm_sources LANGUAGES C CXX)

set(CMAKE_INSTALL_LIBDIR lib)
add_compile_options(-O2 -DNDEBUG -fstack-protector-strong)

add_subdirectory(${SOURCES}/pugixml pugixml)
set(BUILD_SHARED_LIBS ON)
add_subdirectory(${SOURCES}/ftxui ftxui)

# The Makefiles of these two need libtool and pkg-config.
file(GLOB files ${SOURCES}/unibilium/uni*.c)
add_library(unibilium ${files})
target_include_directories(unibilium PUBLIC ${SOURCES}/unibilium)
target_compile_definitions(unibilium PRIVATE TERMINFO_DIRS="")

file(GLOB files ${SOURCES}/libtermkey/termkey.c ${SOURCES}/libtermkey/driver-*.c)
add_library(termkey ${files})
target_compile_definitions(termkey PRIVATE HAVE_UNIBILIUM)
target_link_libraries(termkey PRIVATE unibilium)
install(TARGETS termkey unibilium)
install(FILES ${SOURCES}/libtermkey/termkey.h TYPE INCLUDE)

add_custom_target(isal ALL WORKING_DIRECTORY ${SOURCES}/libisal
  COMMAND make --silent --file Makefile.unx slib units=igzip host_cpu=aarch64 CC=${CMAKE_C_COMPILER})
install(FILES ${SOURCES}/libisal/bin/libisal.so ${SOURCES}/libisal/bin/libisal.so.2 DESTINATION lib)
install(DIRECTORY ${SOURCES}/libisal/include/ DESTINATION include/isa-l)

# The pinned compiler writes its own folder into each library's search path.
install(CODE [[
  file(GLOB libraries "${CMAKE_INSTALL_PREFIX}/lib/*.so")
  foreach(library IN LISTS libraries)
    file(RPATH_SET FILE "${library}" NEW_RPATH "$ORIGIN")
  endforeach()
]])
