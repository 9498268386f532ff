<?xml version="1.0" encoding="UTF-8"?>
<!--
  A process that starts often misses the first answer of one that is running, and then waits for its
  next announcement, which Fast DDS makes every 3 s. This makes four a second. The nodes and
  commands of this package use it unless the environment names another profile.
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
</profiles>
