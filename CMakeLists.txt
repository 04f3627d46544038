cmake_minimum_required(VERSION 3.20)
project(mhclab LANGUAGES CXX)

option(MHCLAB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MHCLAB_PYTHON "Build the Python module as well as the runtime and the kernels" ON)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
# Each vector instruction rounds by itself, so the compiler must not fuse a product with a sum.
add_compile_options(-Wall -Wextra -Wno-psabi -ffp-contract=off -fno-semantic-interposition -fno-plt)
add_compile_options(-ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
if(MHCLAB_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g1 -O1)
  add_link_options(-fsanitize=address,undefined)
endif()

# The runtime. Its arithmetic is built once for each instruction set, and chosen on the host that runs it.
file(GLOB runtime CONFIGURE_DEPENDS kernels/host/runtime/*.cpp kernels/host/library/*.cpp
     kernels/host/library/matmul/*.cpp kernels/timing/*.cpp kernels/host/simd/dispatch.cpp)
# Loading two fields at once, which the caller has just stored one by one, stalls the host.
set_source_files_properties(${runtime} PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
file(GLOB arithmetic CONFIGURE_DEPENDS kernels/host/simd/*.cpp)
list(FILTER arithmetic EXCLUDE REGEX "dispatch.cpp$")
set_source_files_properties(kernels/host/simd/matrix.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
find_package(Threads REQUIRED)
add_library(mhclab_runtime SHARED ${runtime})
target_link_libraries(mhclab_runtime PRIVATE Threads::Threads)
target_link_options(mhclab_runtime PRIVATE -Wl,-Bsymbolic-functions)

function(add_instruction_set name)
  add_library(simd_${name} OBJECT ${arithmetic})
  target_compile_definitions(simd_${name} PRIVATE MHCLAB_ISA=${name})
  target_compile_options(simd_${name} PRIVATE ${ARGN})
  target_sources(mhclab_runtime PRIVATE $<TARGET_OBJECTS:simd_${name}>)
endfunction()
add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma -mf16c)
endif()

# The kernels: every file in kernels/ops, unchanged, with its __global__ functions exported. Like a user's, each is
# compiled to assembly, which then gets the counters of its scalar work.
find_program(python NAMES ${Python_EXECUTABLE} python3 REQUIRED)
set(counters ${CMAKE_SOURCE_DIR}/mhclab/devices/timing_counters.py)
file(STRINGS ${counters} counting_flags REGEX "^FLAGS = ")
string(REGEX MATCHALL "-[a-z0-9-]+" counting_flags "${counting_flags}")
list(APPEND counting_flags -ftree-slp-vectorize)  # or copies of tensors stall the host; it leaves loops scalar
file(GLOB sources CONFIGURE_DEPENDS kernels/ops/*.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources} ${counters})
foreach(source ${sources})
  file(READ ${source} text)
  string(REGEX MATCHALL "__global__ __aicore__ void [A-Za-z0-9_]+" entries "${text}")
  list(TRANSFORM entries REPLACE ".* (.*)" "MHCLAB_EXPORT(\\1)\n")
  string(JOIN "" exports ${entries})
  cmake_path(GET source STEM name)
  file(CONFIGURE OUTPUT exports/${name}.cpp CONTENT "#include \"${source}\"\n#include \"entry.h\"\n#line 1 \"<exports>\"\n${exports}")
  add_library(${name} OBJECT ${CMAKE_BINARY_DIR}/exports/${name}.cpp)
  target_include_directories(${name} PRIVATE kernels/host)
  target_compile_options(${name} PRIVATE -S -fvisibility=hidden -Wno-unused-command-line-argument ${counting_flags})
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND ${python} -I ${counters} $<TARGET_OBJECTS:${name}> ${name}.s
    COMMAND ${CMAKE_CXX_COMPILER} -c ${name}.s -o ${name}.o
    DEPENDS ${name} $<TARGET_OBJECTS:${name}> ${counters})
  list(APPEND kernels ${name}.o)
endforeach()
add_library(mhclab_kernels SHARED ${kernels})
target_link_libraries(mhclab_kernels PRIVATE mhclab_runtime)
set_target_properties(mhclab_kernels PROPERTIES LINKER_LANGUAGE CXX)
install(TARGETS mhclab_runtime mhclab_kernels DESTINATION mhclab)

if(MHCLAB_PYTHON)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_native NO_EXTRAS kernels/bindings/module.cpp kernels/bindings/arguments.cpp)
  target_link_libraries(_native PRIVATE mhclab_runtime)
  install(TARGETS _native DESTINATION mhclab)
endif()

if(NOT SKBUILD_STATE STREQUAL "editable")
  install(DIRECTORY data examples experiments kernels notebooks DESTINATION mhclab/_bundle PATTERN ".ipynb_checkpoints" EXCLUDE)
endif()
