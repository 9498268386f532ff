<?xml version="1.0"?>
<package format="3">
  <name>labrobfail_supervisor</name>
  <version>0.2.0</version>
  <description>Watches a lab robot through cameras, corrects its failures or stops it.</description>
  <maintainer email="maintainers@example.org">The labrobfail_supervisor maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>diagnostic_msgs</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros2run</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <!-- Ubuntu 24.04's versions of some are too old, and rosdep has no key for av, gguf, httpx2,
       lz4, onnx, pyarrow, safetensors, zstandard, apprise, mink or daqp. See docs/installing.md. -->
  <exec_depend>python3-fastapi</exec_depend>
  <exec_depend>python3-huggingface-hub-pip</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-onnxruntime-pip</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-prometheus-client</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>python3-uvicorn</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
