rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 9
  files:
  - duration:
      nanoseconds: 9
    message_count: 10
    path: episode.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 10
  relative_file_paths:
  - episode.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /supervisor/step
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/Step
      type_description_hash: 
        RIHS01_6bdc930b8f92c516cba69425cfb56232f6769b5a12ab70daa3c1700d201d40ea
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
      name: /camera/front/image_raw/compressed
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  - message_count: 1
    topic_metadata:
      name: /supervisor/verdict
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/Verdict
      type_description_hash: 
        RIHS01_eecf2ac294e132ef37c6fa10601189f4feed37078d80da38cd07ee9f620359d2
  - message_count: 1
    topic_metadata:
      name: /supervisor/correction
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/Correction
      type_description_hash: 
        RIHS01_eb1a99dd974ce873fc1542d933d49b993024faf16dd60f75a0a210d9b0c2d495
  - message_count: 1
    topic_metadata:
      name: /supervisor/permit
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/Permit
      type_description_hash: 
        RIHS01_3f389bc8260cd9866624737965a5ede68e601ee30e515a0e89b9f99c4a457595
  - message_count: 1
    topic_metadata:
      name: /supervisor/correction_result
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/CorrectionResult
      type_description_hash: 
        RIHS01_fd2a6490a15521447fad484d46f750a0cef609fa9707653e5706a75cf2f258c9
  - message_count: 1
    topic_metadata:
      name: /supervisor/stop
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/Stop
      type_description_hash: 
        RIHS01_ccc9d38cc646a4c2efceb96e0266aae6351a6a752b072f103d14d07f6867a426
  - message_count: 1
    topic_metadata:
      name: /supervisor/gate_state
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/GateState
      type_description_hash: 
        RIHS01_b222effc1134b9934f75a444f1b58626a83197f86cb544ea2df5a98e5d285867
  - message_count: 1
    topic_metadata:
      name: /supervisor/operator_action
      offered_qos_profiles: []
      serialization_format: cdr
      type: labrobfail_supervisor/msg/OperatorAction
      type_description_hash: 
        RIHS01_49f4d4147f19b603e7f15eff23c2de8a669c8639070c386d7967d125631d3ac1
  version: 9
