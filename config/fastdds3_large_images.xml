<?xml version="1.0" encoding="UTF-8"?>
<!-- This is fastdds_large_images.xml for Fast DDS 3, which spells heartbeat_period differently. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>roomy_udp</transport_id>
      <type>UDPv4</type>
      <sendBufferSize>8388608</sendBufferSize>
      <receiveBufferSize>16777216</receiveBufferSize>
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>roomy_shared_memory</transport_id>
        <transport_id>roomy_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
  <data_writer profile_name="quick_repair" is_default_profile="true">
    <times>
      <heartbeat_period><sec>0</sec><nanosec>100000000</nanosec></heartbeat_period>
    </times>
  </data_writer>
  <data_reader profile_name="service">
    <unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>
  </data_reader>
  <data_reader profile_name="client">
    <unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>
  </data_reader>
</profiles>
