-- Columns named definition, location, folder, key_values and entry hold JSON.

CREATE TABLE databases (name TEXT PRIMARY KEY, definition TEXT NOT NULL) STRICT;

CREATE TABLE tables (
    database TEXT NOT NULL,
    name TEXT NOT NULL,
    location TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (database, name)
) STRICT;

-- Thousands of partitions share a few layouts.
CREATE TABLE layouts (id INTEGER PRIMARY KEY, definition TEXT NOT NULL UNIQUE) STRICT;

CREATE TABLE partitions (
    database TEXT NOT NULL,
    table_name TEXT NOT NULL,
    key_values TEXT NOT NULL,
    location TEXT NOT NULL,
    layout INTEGER NOT NULL REFERENCES layouts,
    PRIMARY KEY (database, table_name, key_values)
) STRICT, WITHOUT ROWID;

CREATE TABLE stagings (id TEXT PRIMARY KEY, folder TEXT NOT NULL) STRICT;

CREATE TABLE journal (sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entry TEXT NOT NULL) STRICT;

CREATE TABLE cursors (
    database TEXT NOT NULL,
    table_name TEXT NOT NULL,
    source TEXT NOT NULL,
    position TEXT NOT NULL,
    is_stale INTEGER NOT NULL,
    seen BLOB NOT NULL,
    PRIMARY KEY (database, table_name, source)
) STRICT;
