<?xml version="1.0"?>
<!-- The UR5e's published link lengths, with a two-finger gripper and a mesh that is not there. -->
<robot name="ur5e">
  <link name="world"/>
  <link name="base_link">
    <visual><geometry><mesh filename="package://absent/base.dae"/></geometry></visual>
    <collision><geometry><mesh filename="package://absent/base.stl"/></geometry></collision>
  </link>
  <link name="shoulder"/>
  <link name="upper_arm"/>
  <link name="forearm"/>
  <link name="wrist_1"/>
  <link name="wrist_2"/>
  <link name="wrist_3"/>
  <link name="tool0"/>
  <link name="finger"/>
  <joint name="mount" type="fixed">
    <parent link="world"/><child link="base_link"/><origin rpy="0 0 3.14159265"/>
  </joint>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder"/><origin xyz="0 0 0.1625"/>
    <axis xyz="0 0 1"/><limit lower="-6.28" upper="6.28" effort="150" velocity="3.14"/>
  </joint>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/><origin rpy="1.57079633 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.28" upper="6.28" effort="150" velocity="3.14"/>
  </joint>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="-0.425 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.14" upper="3.14" effort="150" velocity="3.14"/>
  </joint>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm"/><child link="wrist_1"/><origin xyz="-0.3922 0 0.1333"/>
    <axis xyz="0 0 1"/><limit lower="-6.28" upper="6.28" effort="28" velocity="3.14"/>
  </joint>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1"/><child link="wrist_2"/><origin xyz="0 -0.0997 0" rpy="1.57079633 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.28" upper="6.28" effort="28" velocity="3.14"/>
  </joint>
  <joint name="wrist_3_joint" type="continuous">
    <parent link="wrist_2"/><child link="wrist_3"/><origin xyz="0 0.0996 0" rpy="-1.57079633 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <joint name="flange" type="fixed"><parent link="wrist_3"/><child link="tool0"/></joint>
  <joint name="robotiq_85_left_knuckle_joint" type="revolute">
    <parent link="tool0"/><child link="finger"/><origin xyz="0 0.03 0.06"/>
    <axis xyz="1 0 0"/><limit lower="0" upper="0.8" effort="50" velocity="0.5"/>
  </joint>
  <ros2_control name="arm" type="system"><joint name="elbow_joint"/></ros2_control>
</robot>
