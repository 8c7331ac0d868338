# A folder that runs wherever it is copied: bin/gpusol, with the libraries that it links in lib/gpusol.
install(TARGETS gpusol RUNTIME_DEPENDENCY_SET libraries)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/gpusol
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt)\\.so")

# The pinned compiler adds its own folder to every search path, so the path is replaced, not extended.
install(CODE [[
  set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  file(RPATH_SET FILE "${prefix}/bin/gpusol" NEW_RPATH "$ORIGIN/../lib/gpusol")
]])

install(PROGRAMS scripts/hardware-check DESTINATION share/gpusol)
install(DIRECTORY scripts/hardware DESTINATION share/gpusol FILES_MATCHING PATTERN "*.py"
  PATTERN __pycache__ EXCLUDE)
