add_subdirectory(lock)
add_subdirectory(host)
add_subdirectory(client)
add_subdirectory(store)
