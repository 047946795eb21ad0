# Assent as others meet it. These need more of the machine, so `./dev test outside` runs them apart.
add_executable(console-scene console_scene.cpp)
target_link_libraries(console-scene PRIVATE Assent::local Assent::server)

add_test(NAME Outside.FetchContent COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh git)
add_test(NAME Outside.Package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh deb ${PROJECT_BINARY_DIR})
add_test(NAME Outside.Console
  COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/console_test.py $<TARGET_FILE:console-scene>)
foreach(example node node-tls)
  add_test(NAME Outside.${example} COMMAND ${PROJECT_SOURCE_DIR}/examples/run ${example} ${PROJECT_BINARY_DIR})
endforeach()

get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES LABELS outside)
