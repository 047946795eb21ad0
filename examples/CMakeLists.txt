foreach(example custom_resource embedded_transfer shared_transaction)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Assent::server)
  set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()

foreach(example custom_resource embedded_transfer shared_transaction python)
  add_test(NAME Example.${example} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${example} ${PROJECT_BINARY_DIR})
endforeach()
