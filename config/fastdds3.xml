<?xml version="1.0" encoding="UTF-8"?>
<!-- This is fastdds.xml for Fast DDS 3, which spells heartbeat_period differently. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="quick_discovery" is_default_profile="true">
    <rtps>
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
