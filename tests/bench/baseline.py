"""The gateway that one would write in an afternoon: the standard handshake on pymodbus, and an outbox in SQLite.

Usage: baseline.py PLC_HOST:PORT MES_HOST:PORT BACKLOG DATABASE
"""

import http.client
import json
import secrets
import sqlite3
import struct
import sys
import threading
import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

from pymodbus.client import ModbusTcpClient

BLOCK_WORDS = 65
AGENT_BLOCK = 500
POLL_SECONDS = 0.001


def shifted(value: int) -> int:
    for _ in range(16):
        value = (value >> 1) ^ 0xA001 if value & 1 else value >> 1
    return value


CRC_TABLE = [shifted(value) for value in range(1 << 16)]


def crc(words: Sequence[int]) -> int:
    value = 0xFFFF
    for word in words:
        value = CRC_TABLE[value ^ word]
    return value


def connect(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60)
    database.execute("PRAGMA journal_mode=WAL")
    database.execute("PRAGMA synchronous=FULL")
    database.execute("CREATE TABLE IF NOT EXISTS outbox (id INTEGER PRIMARY KEY, txn_id TEXT, body TEXT)")
    database.execute("CREATE TABLE IF NOT EXISTS last (station INTEGER PRIMARY KEY, record BLOB)")
    return database


def queue(database: sqlite3.Connection, record: bytes) -> None:
    code, cycle_time, txn_id, serial_no, torque = struct.unpack(">14xHI64s32sf", record)
    name = txn_id.rstrip(b"\0").decode() or str(uuid.uuid4())
    body = {
        "txn_id": name,
        "serial_no": serial_no.rstrip(b"\0").decode(),
        "result": "OK" if code == 1 else "NOK",
        "result_code": code,
        "cycle_time_ms": cycle_time,
        "captured_at": datetime.now(UTC).isoformat(),
        "values": {"torque": torque},
    }
    database.execute("INSERT INTO outbox (txn_id, body) VALUES (?, ?)", (name, json.dumps(body)))
    database.execute("REPLACE INTO last VALUES (1, ?)", (record,))


def relay(path: str, mes_address: str, stored: threading.Event) -> None:
    database = connect(path)
    mes = http.client.HTTPConnection(mes_address)
    while True:
        stored.clear()
        head = database.execute("SELECT id, txn_id, body FROM outbox ORDER BY id LIMIT 1").fetchone()
        if head is None:
            stored.wait()
            continue
        headers = {"Content-Type": "application/json", "Idempotency-Key": head[1]}
        mes.request("POST", "/api/results", head[2].encode(), headers)
        if json.load(mes.getresponse()).get("ack"):
            with database:
                database.execute("DELETE FROM outbox WHERE id = ?", (head[0],))


def main(plc_address: str, mes_address: str, backlog: str, path: str) -> None:
    database = connect(path)
    with database:
        for _ in range(int(backlog)):
            queue(database, bytes(2 * (BLOCK_WORDS - 5)))
    stored = threading.Event()
    threading.Thread(target=relay, args=(path, mes_address, stored), daemon=True).start()
    host, port = plc_address.rsplit(":", 1)
    plc = ModbusTcpClient(host, port=int(port))
    print("ready", file=sys.stderr, flush=True)
    last = b""
    while True:
        block = plc.read_holding_registers(0, count=BLOCK_WORDS).registers
        if block[3] & 2 and block[5] == crc(block[6:]):
            record = struct.pack(f">{BLOCK_WORDS - 5}H", *block[5:])
            if record != last:
                with database:
                    queue(database, record)
                last = record
            plc.write_registers(AGENT_BLOCK + 2, block[5:12])
            stored.set()
        elif not any(block[6:10]):
            epoch = [1 + secrets.randbelow(0xFFFF) for _ in range(4)]
            plc.write_registers(AGENT_BLOCK + 9, [crc(epoch), *epoch])
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
