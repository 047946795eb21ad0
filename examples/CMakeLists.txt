set(programs
  custom_resource embedded_transfer employee_information nightly_report order_fulfilment
  postgres_to_mariadb shared_transaction)
foreach(example ${programs})
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Assent::server)
  set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()
target_link_libraries(order_fulfilment PRIVATE Assent::postgres)
target_link_libraries(postgres_to_mariadb PRIVATE Assent::mariadb Assent::postgres)

foreach(example ${programs} migrate python python-tls)
  add_test(NAME Example.${example} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${example} ${PROJECT_BINARY_DIR})
endforeach()
