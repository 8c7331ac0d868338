# A folder that runs wherever it is copied: bin/gpusol, with the libraries that it uses in lib/gpusol.
option(GPUSOL_BUNDLE "Install the linked libraries too. Off where a package manager provides them" ON)

install(TARGETS gpusol RUNTIME_DEPENDENCY_SET libraries)

list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
foreach(kind_and_path man:man/man1/gpusol.1 bash:bash-completion/completions/gpusol
    zsh:zsh/site-functions/_gpusol fish:fish/vendor_completions.d/gpusol.fish)
  string(REPLACE ":" ";" parts ${kind_and_path})
  list(POP_FRONT parts kind path)
  cmake_path(GET path PARENT_PATH folder)
  install(DIRECTORY DESTINATION share/${folder})
  install(CODE "execute_process(COMMAND ${emulator} \"$<TARGET_FILE:gpusol>\" generate ${kind}
    COMMAND_ERROR_IS_FATAL ANY OUTPUT_FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/${path}\")")
endforeach()

if(GPUSOL_BUNDLE)
  # The program loads libcurl by its soname, and so finds it beside the libraries that it links. OpenSSL, which
  # it loads in the same way, comes with libcurl.
  find_library(CURL_SHARED_LIBRARY libcurl.so.4 REQUIRED)
  file(REAL_PATH ${CURL_SHARED_LIBRARY} curl_file)
  add_library(loaded_curl SHARED IMPORTED)
  set_target_properties(loaded_curl PROPERTIES IMPORTED_LOCATION ${curl_file} IMPORTED_SONAME libcurl.so.4)
  install(IMPORTED_RUNTIME_ARTIFACTS loaded_curl RUNTIME_DEPENDENCY_SET libraries LIBRARY DESTINATION lib/gpusol)
  # Newer releases of CMake warn about each path with a doubled slash, unless they may tidy it.
  if(POLICY CMP0207)
    install(CODE "cmake_policy(SET CMP0207 NEW)")
  endif()
  install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/gpusol
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|resolv|rt)\\.so")
  # The pinned compiler adds its own folder to every search path, so the path is replaced, not extended.
  install(CODE [[
    set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
    file(RPATH_SET FILE "${prefix}/bin/gpusol" NEW_RPATH "$ORIGIN/../lib/gpusol")
  ]])
endif()

install(PROGRAMS scripts/hardware-check DESTINATION share/gpusol)
install(DIRECTORY scripts/hardware python deploy examples DESTINATION share/gpusol USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE PATTERN simulate.py EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/gpusol)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/gpusol)
install(FILES web/node_modules/uplot/LICENSE DESTINATION share/doc/gpusol/licences/uplot)
install(FILES web/node_modules/preact/LICENSE DESTINATION share/doc/gpusol/licences/preact)
