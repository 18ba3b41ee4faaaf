cmake_minimum_required(VERSION 3.13)
project(consumer C CXX)

find_package(gputopo 1.0 REQUIRED)

add_executable(pairs pairs.c)
add_executable(consumer consumer.cpp)
target_link_libraries(pairs gputopo::gputopo)
target_link_libraries(consumer gputopo::gputopo)
