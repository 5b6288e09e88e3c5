CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL, -- milliseconds since the Unix epoch
    item TEXT,           -- the item's key; NULL for the run as a whole
    event TEXT NOT NULL  -- JSON
) STRICT;
CREATE INDEX IF NOT EXISTS events_by_item ON events (item);
