rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 5080000000
  files:
  - duration:
      nanoseconds: 5080000000
    message_count: 11
    path: 000000.mcap
    starting_time:
      nanoseconds_since_epoch: 1020000000
  message_count: 11
  relative_file_paths:
  - 000000.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1020000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /joint_commands
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 1
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 1
    topic_metadata:
      name: /supervisor/gate_state
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/GateState
      type_description_hash: 
        RIHS01_b222effc1134b9934f75a444f1b58626a83197f86cb544ea2df5a98e5d285867
  - message_count: 5
    topic_metadata:
      name: /supervisor/step
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/Step
      type_description_hash: 
        RIHS01_6bdc930b8f92c516cba69425cfb56232f6769b5a12ab70daa3c1700d201d40ea
  - message_count: 1
    topic_metadata:
      name: /camera/front/image_raw/compressed
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  - message_count: 1
    topic_metadata:
      name: /camera/side/image_raw/compressed
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  - message_count: 1
    topic_metadata:
      name: /camera/wrist/image_raw/compressed
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  version: 9
