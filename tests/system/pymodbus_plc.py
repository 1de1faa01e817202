"""A PLC on pymodbus that shares no code with the agent: pymodbus_plc.py tcp|rtu|rtu+tcp

It runs the standard handshake at the default addresses. Each job's i32 parameter comes back doubled, and as an eighth
in an f32 with the low word first. It prints its link, and the txn_id of each result that it releases.
"""

import asyncio
import os
import struct
import sys
import tty

from pymodbus import FramerType
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

AGENT_BLOCK = 500
AGENT_WORDS = 70
PLC_WORDS = 67


def crc(words):
    value = 0xFFFF
    for word in words:
        value ^= word
        for _ in range(16):
            value = (value >> 1) ^ 0xA001 if value & 1 else value >> 1
    return value


def to_bytes(words):
    return struct.pack(f">{len(words)}H", *words)


def to_words(form, value):
    return list(struct.unpack(">2H", struct.pack(form, value)))


class Plc:
    def __init__(self):
        self.heartbeat = 0
        self.epoch = [0] * 4
        self.job_taken = 0
        self.result_no = 0
        self.waiting = False
        self.payload = [0] * (PLC_WORDS - 12)

    def record(self):
        words = self.epoch + to_words(">I", self.result_no) + self.payload
        return [crc(words), *words]

    def run(self, job):
        (offset,) = struct.unpack(">i", to_bytes(job[48:50]))
        fields = to_words(">i", offset * 2) + to_words(">f", offset / 8)[::-1]
        self.payload = [1, *to_words(">I", 70000), *job[:48], *fields]
        self.result_no += 1
        self.waiting = True

    async def scan(self, _function, _first, _address, _count, registers, _written):
        agent = registers[AGENT_BLOCK : AGENT_BLOCK + AGENT_WORDS]
        self.heartbeat = (self.heartbeat + 1) & 0xFFFF
        if not any(self.epoch) and agent[9] == crc(agent[10:14]):
            self.epoch = agent[10:14]
        if self.waiting and agent[2:9] == self.record()[:7]:
            self.waiting = False
            print("released", to_bytes(self.payload[3:35]).rstrip(b"\0").decode(), flush=True)
        ready = any(self.epoch) and not self.waiting
        if ready and agent[14] == crc(agent[15:]) and agent[15:20] == [*self.epoch, self.job_taken + 1]:
            self.job_taken += 1
            self.run(agent[20:])
        flags = 2 if self.waiting else int(ready)
        registers[:PLC_WORDS] = [0xCA01, 0, self.heartbeat, flags, self.job_taken, *self.record()]


def null_modem():
    """Two ptys, wired to each other."""
    ends = [os.openpty(), os.openpty()]
    for (master, slave), (other, _) in zip(ends, reversed(ends), strict=True):
        tty.setraw(slave)
        asyncio.get_running_loop().add_reader(master, lambda a, b: os.write(b, os.read(a, 512)), master, other)
    return [os.ttyname(slave) for _, slave in ends]


async def main(scheme):
    registers = SimData(0, count=AGENT_BLOCK + AGENT_WORDS, datatype=DataType.REGISTERS)
    device = SimDevice(1, registers, action=Plc().scan)
    if scheme == "rtu":
        ours, theirs = null_modem()
        server = ModbusSerialServer(device, port=ours)
        await server.serve_forever(background=True)
        link = f"rtu://{theirs}?parity=none"
    else:
        framer = FramerType.SOCKET if scheme == "tcp" else FramerType.RTU
        server = ModbusTcpServer(device, framer=framer, address=("127.0.0.1", 0))
        await server.serve_forever(background=True)
        link = f"{scheme}://127.0.0.1:{server.transport.sockets[0].getsockname()[1]}"
    print("serving", link, flush=True)
    await server.serving


asyncio.run(main(sys.argv[1]))
