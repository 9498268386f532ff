<!-- The Panda's published link offsets, joint ranges and torque limits, with plain shapes. -->
<mujoco model="panda">
  <compiler angle="radian" autolimits="true"/>
  <default>
    <default class="arm">
      <joint axis="0 0 1" armature="0.1" damping="1"/>
      <geom type="capsule" contype="0" conaffinity="0" density="500" rgba="0.92 0.92 0.9 1"/>
      <position kp="4000" kv="120" forcerange="-87 87"/>
      <default class="wrist">
        <position kp="1500" kv="45" forcerange="-12 12"/>
      </default>
      <default class="solid">
        <geom type="box" contype="2" conaffinity="1"/>
      </default>
      <default class="finger">
        <joint type="slide" axis="0 1 0" range="0 0.04" armature="0.2" damping="20"/>
        <geom type="box" contype="2" conaffinity="1" rgba="0.15 0.15 0.17 1" condim="4"
              priority="1" friction="1 0.02 0" solref="0.006 1" solimp="0.95 0.99 0.001"/>
      </default>
    </default>
  </default>
  <worldbody>
    <body name="base" childclass="arm">
      <geom type="cylinder" fromto="0 0 0 0 0 0.14" size="0.085"/>
      <body name="link1" pos="0 0 0.333" gravcomp="1">
        <joint name="panda_joint1" range="-2.8973 2.8973"/>
        <geom fromto="0 0 -0.19 0 0 0" size="0.06"/>
        <body name="link2" quat="1 -1 0 0" gravcomp="1">
          <joint name="panda_joint2" range="-1.7628 1.7628"/>
          <geom type="cylinder" size="0.062 0.075" rgba="0.3 0.32 0.36 1"/>
          <geom fromto="0 0 0 0 -0.2 0" size="0.055"/>
          <body name="link3" pos="0 -0.316 0" quat="1 1 0 0" gravcomp="1">
            <joint name="panda_joint3" range="-2.8973 2.8973"/>
            <geom fromto="0 0 -0.11 0.0825 0 0" size="0.052"/>
            <body name="link4" pos="0.0825 0 0" quat="1 1 0 0" gravcomp="1">
              <joint name="panda_joint4" range="-3.0718 -0.0698"/>
              <geom type="cylinder" size="0.056 0.068" rgba="0.3 0.32 0.36 1"/>
              <geom fromto="0 0 0 -0.0825 0.12 0" size="0.05"/>
              <body name="link5" pos="-0.0825 0.384 0" quat="1 -1 0 0" gravcomp="1">
                <joint name="panda_joint5" range="-2.8973 2.8973"/>
                <geom fromto="0 0 -0.26 0 0 0" size="0.042"/>
                <body name="link6" quat="1 1 0 0" gravcomp="1">
                  <joint name="panda_joint6" range="-0.0175 3.7525"/>
                  <geom type="cylinder" size="0.046 0.052" rgba="0.3 0.32 0.36 1"/>
                  <geom fromto="0 0 0 0.088 0 0" size="0.038"/>
                  <body name="link7" pos="0.088 0 0" quat="1 1 0 0" gravcomp="1">
                    <joint name="panda_joint7" range="-2.8973 2.8973"/>
                    <geom type="cylinder" fromto="0 0 0 0 0 0.107" size="0.036"/>
                    <body name="hand" pos="0 0 0.107" euler="0 0 -0.785398" gravcomp="1">
                      <geom class="solid" pos="0 0 0.024" size="0.022 0.058 0.024"/>
                      <site name="tip" pos="0 0 0.1034" group="5"/>
                      <body name="left_finger" pos="0 0 0.048" gravcomp="1">
                        <joint name="panda_finger_joint1" class="finger"/>
                        <geom name="left_pad" class="finger" pos="0 0.005 0.034" size="0.01 0.005 0.034"/>
                      </body>
                      <body name="right_finger" pos="0 0 0.048" euler="0 0 3.141593" gravcomp="1">
                        <joint name="panda_finger_joint2" class="finger"/>
                        <geom name="right_pad" class="finger" pos="0 0.005 0.034" size="0.01 0.005 0.034"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="panda_finger_joint1" joint2="panda_finger_joint2" solref="0.004 1" solimp="0.99 0.999 0.001"/>
  </equality>
  <actuator>
    <position class="arm" joint="panda_joint1"/>
    <position class="arm" joint="panda_joint2"/>
    <position class="arm" joint="panda_joint3"/>
    <position class="arm" joint="panda_joint4"/>
    <position class="wrist" joint="panda_joint5"/>
    <position class="wrist" joint="panda_joint6"/>
    <position class="wrist" joint="panda_joint7"/>
    <position joint="panda_finger_joint1" kp="2500" kv="60" forcerange="-30 30"/>
  </actuator>
</mujoco>
