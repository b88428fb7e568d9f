"""freeze.py PID DATABASE: stops a service with SIGSTOP, but never while it holds SQLite's lock, which others need."""

import os
import signal
import sqlite3
import sys
import time
from pathlib import Path

pid, database = int(sys.argv[1]), Path(sys.argv[2])
# A cluster on PostgreSQL has no such file.
lock = sqlite3.connect(database if database.exists() else ":memory:", timeout=60, isolation_level=None)
lock.execute("begin immediate")
os.kill(pid, signal.SIGSTOP)
while "T (stopped)" not in Path(f"/proc/{pid}/status").read_text():
    time.sleep(0.005)
lock.close()
