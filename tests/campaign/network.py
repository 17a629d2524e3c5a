"""Hosts as network namespaces, on a bridge in the campaign's own. There is no route to anywhere else."""

import json
from dataclasses import dataclass

from .basics import run

OWN_ADDRESS = "10.0.0.1"


@dataclass(frozen=True)
class Host:
    name: str
    address: str

    @property
    def enter(self) -> list[str]:
        """Goes before a command that is to run on this host."""
        # Linux may share the processor among sessions first, and each of PostgreSQL's processes is one.
        return ["setsid", "nsenter", f"--net=/run/netns/{self.name}"]


def make_bridge() -> None:
    commands = f"""
        link set lo up
        link add name hub up type bridge
        address add {OWN_ADDRESS}/24 dev hub"""
    run("ip", "-batch", "-", stdin=commands)


def make_host(name: str, number: int) -> Host:
    host = Host(name, f"10.0.0.{number}")
    outside = f"""
        netns add {name}
        link add name to-{name} master hub up type veth peer name eth0 netns {name}"""
    inside = f"""
        link set lo up
        link set eth0 up
        address add {host.address}/24 dev eth0"""
    run("ip", "-batch", "-", stdin=outside)
    run(*host.enter, "ip", "-batch", "-", stdin=inside)
    return host


class Partition:
    """The bridge drops what two hosts send each other, so neither gets an error."""

    def __init__(self, one: Host, other: Host) -> None:
        self._table = f"{one.name}_{other.name}"
        both = f"{{ {one.address}, {other.address} }}"
        rules = f"""
            table bridge {self._table} {{
              counter dropped {{}}
              chain forward {{
                type filter hook forward priority 0
                ip saddr {both} ip daddr {both} counter name dropped drop
              }}
            }}\n"""
        run("nft", "--file", "-", stdin=rules)

    def dropped_packets(self) -> int:
        listed = json.loads(run("nft", "--json", "list", "counter", "bridge", self._table, "dropped"))
        return int(listed["nftables"][-1]["counter"]["packets"])

    def heal(self) -> None:
        run("nft", "delete", "table", "bridge", self._table)
