"""Counts its visits in SQLite."""
import os
import sqlite3
from wsgiref.simple_server import make_server

database = sqlite3.connect(os.environ["DATABASE"], isolation_level=None)
database.execute("CREATE TABLE IF NOT EXISTS visits (path)")


def app(environ, respond):
    database.execute("INSERT INTO visits VALUES (?)", [environ["PATH_INFO"]])
    (count,) = database.execute("SELECT count(*) FROM visits").fetchone()
    respond("200 OK", [("Content-Type", "text/plain")])
    return [f"visit {count}\n".encode()]


make_server("127.0.0.1", int(os.environ["PORT"]), app).serve_forever()
