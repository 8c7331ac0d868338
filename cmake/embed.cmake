# gpusol_embed(TARGET HEADER [NAME FILE]...) gives the target HEADER.hpp, with each text file as a
# string_view in the namespace HEADER. Relative paths are from the project's root.
function(gpusol_embed target header)
  set(text "#pragma once\n#include <string_view>\nnamespace ${header} {\n")
  while(ARGN)
    list(POP_FRONT ARGN name file)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    file(READ ${file} content)
    string(APPEND text "inline constexpr std::string_view ${name} = R\"embedded(${content})embedded\";\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endwhile()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(WRITE ${folder}/${header}.draft "${text}}\n")
  file(COPY_FILE ${folder}/${header}.draft ${folder}/${header}.hpp ONLY_IF_DIFFERENT)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()

# gpusol_bundle_web(FOLDER) joins web/src/ and its libraries into saved.js, served.js and page.css in FOLDER.
function(gpusol_bundle_web folder)
  set(web ${PROJECT_SOURCE_DIR}/web)
  if(NOT EXISTS ${web}/node_modules/.bin/esbuild)
    message(FATAL_ERROR "web/node_modules lacks esbuild. Run `npm ci --omit=dev` in web/.")
  endif()
  # Every page carries the licences of the libraries in it.
  file(READ ${web}/node_modules/preact/LICENSE preact)
  file(READ ${web}/node_modules/uplot/LICENSE uplot)
  execute_process(WORKING_DIRECTORY ${web} COMMAND_ERROR_IS_FATAL ANY
    COMMAND node_modules/.bin/esbuild saved=src/saved.jsx served=src/served.jsx page=src/styles/page.css
      --bundle --minify --format=esm --charset=utf8 --log-level=warning --outdir=${folder}
      "--banner:js=/*\nPreact: ${preact}\nuPlot: ${uplot}*/")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/src/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources} ${web}/package-lock.json)
endfunction()
