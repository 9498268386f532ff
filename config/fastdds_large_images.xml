<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS drops best-effort images that do not fit its 512 kB of shared memory, or, between
  machines, its socket buffers. Give this profile to the process that PUBLISHES raw images, and to
  a supervisor on another machine, as docs/cameras.md says.
-->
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
      <!-- As in fastdds.xml. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
  <!-- As in fastdds.xml. -->
  <data_writer profile_name="quick_repair" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>100000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
  <data_reader profile_name="service">
    <unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>
  </data_reader>
  <data_reader profile_name="client">
    <unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>
  </data_reader>
</profiles>
