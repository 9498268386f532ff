"""Two hosts on one machine: processes that share no memory, and a network that can be cut."""

import mmap
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from labrobfail_supervisor.ros import dds

BESIDE_THE_ARM = ("bench", "gate")
ARM_HOST, OTHER_HOST, BOTH = 1, 2, 3
PORTS = 2**16
_BY_UDP = "<defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>"


class Hosts:
    """The gate and the bench are on one, and the rest on the other. The observer hears both."""

    def __init__(self, folder):
        library, table, profile = (folder / n for n in ("partition.so", "ports", "by_udp.xml"))
        source = Path(__file__).with_name("partition.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
        usual = Path(dds.profile_path(dds.USUAL)).read_text()
        profile.write_text(usual.replace("<rtps>", "<rtps>" + _BY_UDP))
        table.write_bytes(bytes([BOTH]) * PORTS)
        with table.open("r+b") as file:
            self._table = mmap.mmap(file.fileno(), PORTS)
        self._shared = {dds.PROFILE_VARIABLES[0]: str(profile)}
        self._shared |= {"LD_PRELOAD": str(library), "PARTITION_TABLE": str(table)}

    def environment(self, name):
        return self._shared | {"PARTITION_HOST": str(_host_of(name))}

    def cut(self, children):
        """Call it again while the cut lasts, as a process that starts has new ports."""
        table = bytearray(PORTS)
        owners = [(psutil.Process(), BOTH)]
        for name, child in children.items():
            with suppress(psutil.Error):
                process = psutil.Process(child.popen.pid)
                owners += [(each, _host_of(name)) for each in (process, *process.children())]
        for process, hosts in owners:
            with suppress(psutil.Error):
                for connection in process.net_connections("udp4"):
                    table[connection.laddr.port] = hosts
        self._table[:] = table

    def mend(self):
        self._table[:] = bytes([BOTH]) * PORTS


def _host_of(name):
    return ARM_HOST if name in BESIDE_THE_ARM else OTHER_HOST
