cmake_minimum_required(VERSION 3.20)
project(labrobfail_supervisor)

find_package(ament_cmake REQUIRED)
if(Python3_VERSION AND Python3_VERSION VERSION_LESS 3.11)
  message(FATAL_ERROR
    "${PROJECT_NAME} needs Python 3.11 or later, and ${Python3_EXECUTABLE} is ${Python3_VERSION}. "
    "ROS 2 Humble's Python is too old: use Jazzy or later, or the wheels (docs/installing.md).")
endif()
find_package(rosidl_default_generators REQUIRED)
set(interface_dependencies builtin_interfaces diagnostic_msgs geometry_msgs std_msgs)
foreach(package ${interface_dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${CMAKE_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${interface_dependencies})

# The ROS wheels on PyPI export an include folder that exists only where they were built.
foreach(package ${interface_dependencies} service_msgs)
  set(target ${package}::${package}__rosidl_generator_py)
  if(TARGET ${target})
    set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
  endif()
endforeach()

# ament_python_install_package would clash with the target that rosidl makes.
ament_get_python_install_dir(python_directory)
set(no_bytecode PATTERN __pycache__ EXCLUDE PATTERN *.pyc EXCLUDE)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_directory} ${no_bytecode})
install(DIRECTORY launch config examples DESTINATION share/${PROJECT_NAME} ${no_bytecode})

# The programs run under the Python that built them, which is the venv's if one was active.
set(NODE_PYTHON ${Python3_EXECUTABLE} CACHE STRING "The interpreter line of the installed programs")
function(install_program name module)
  # The copy gets the template's mode, which must be executable: --symlink-install only links to it.
  configure_file(resource/program.py.in programs/${name} @ONLY)
  install(PROGRAMS ${CMAKE_BINARY_DIR}/programs/${name} DESTINATION lib/${PROJECT_NAME})
endfunction()
foreach(node supervisor executor guard faulty_executor bench journal console)
  install_program(${node} ros.${node}_node)
endforeach()
install_program(labrobfail cli.main)
install_program(launch_plan ros.launching)

ament_package()
