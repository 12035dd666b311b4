"""Game records: JSON Lines with one match a line, checked by the engine as they are read."""

from casino_env.records.files import read_records, write_records
from casino_env.records.record import MAX_LINE, RECORD_VERSION, Assistance, Record

__all__ = [
    "MAX_LINE",
    "RECORD_VERSION",
    "Assistance",
    "Record",
    "read_records",
    "write_records",
]
