# cmake -S . -B build -Dnnapi_DIR="$(nnapi config --cmake-dir)"

cmake_minimum_required(VERSION 3.16)
project(forecast CXX)

# The one line that an NDK project lacks. It defines the libraries named below.
find_package(nnapi REQUIRED COMPONENTS ndk)

add_executable(forecast forecast.cpp)
target_compile_features(forecast PRIVATE cxx_std_17)
target_link_libraries(forecast neuralnetworks android log)

file(COPY assets DESTINATION .)
