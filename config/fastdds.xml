<?xml version="1.0" encoding="UTF-8"?>
<!--
  The nodes and commands of this package use this unless the environment names another profile.

  A process that starts often misses the first answer of one that is running, and then waits for its
  next announcement, which Fast DDS makes every 3 s. This makes four a second.

  A reliable subscriber that has lost a message gets no later one until a heartbeat of the publisher
  lets it ask again, also every 3 s. This makes ten a second, while any message is unacknowledged.

  Requests and their answers come by UDP. They are too rare for a node to notice that shared memory
  has stopped delivering them, and one of them is a person's stop.
-->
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
