-- A catalog at schema version 1, with a write that a killed process left unfinished. Never edit this file.
PRAGMA foreign_keys = OFF;
CREATE TABLE cursors (
    database TEXT NOT NULL,
    table_name TEXT NOT NULL,
    source TEXT NOT NULL,
    position TEXT NOT NULL,
    is_stale INTEGER NOT NULL,
    seen BLOB NOT NULL,
    PRIMARY KEY (database, table_name, source)
) STRICT;
INSERT INTO "cursors" VALUES('ods','t','sqlite://{SHOP} t','{"relation":"shop.t","columns":["at"],"scale":"time","floor":1709272800000000,"greatest":1709280000000000,"identity":[{"name":"id","type":"bigint"},{"name":"name","type":"string"},{"name":"price","type":{"decimal":[6,2]}},{"name":"at","type":"timestamp"}],"held_rows":true}',0,X'D1997973A9C79431A392906D634352B3010000003F207B627E90FA38C575265F7292E3E101000000');
CREATE TABLE databases (name TEXT PRIMARY KEY, definition TEXT NOT NULL) STRICT;
INSERT INTO "databases" VALUES('ods','{"name":"ods","location":"/user/hive/warehouse/ods.db","comment":null,"properties":{}}');
CREATE TABLE journal (sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entry TEXT NOT NULL) STRICT;
CREATE TABLE layouts (id INTEGER PRIMARY KEY, definition TEXT NOT NULL UNIQUE) STRICT;
INSERT INTO "layouts" VALUES(1,'{"columns":[{"name":"id","type":"bigint"},{"name":"name","type":"string"},{"name":"price","type":{"decimal":[6,2]}},{"name":"at","type":"timestamp"}],"stored_as":"text","serde_properties":{}}');
CREATE TABLE partitions (
    database TEXT NOT NULL,
    table_name TEXT NOT NULL,
    key_values TEXT NOT NULL,
    location TEXT NOT NULL,
    layout INTEGER NOT NULL REFERENCES layouts,
    PRIMARY KEY (database, table_name, key_values)
) STRICT, WITHOUT ROWID;
INSERT INTO "partitions" VALUES('ods','t','["1"]','"/user/hive/warehouse/ods.db/t/dt=1"',1);
CREATE TABLE stagings (id TEXT PRIMARY KEY, folder TEXT NOT NULL) STRICT;
CREATE TABLE tables (
    database TEXT NOT NULL,
    name TEXT NOT NULL,
    location TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (database, name)
) STRICT;
INSERT INTO "tables" VALUES('ods','t','"/user/hive/warehouse/ods.db/t"','{"name":{"database":"ods","table":"t"},"kind":"managed","location":"/user/hive/warehouse/ods.db/t","layout":{"columns":[{"name":"id","type":"bigint"},{"name":"name","type":"string"},{"name":"price","type":{"decimal":[6,2]}},{"name":"at","type":"timestamp"}],"stored_as":"text","serde_properties":{}},"partition_keys":[{"name":"dt","type":"string"}],"comment":null,"properties":{"skep.source.types":"{\"at\":\"timestamp\",\"id\":\"bigint\",\"name\":\"string\",\"price\":\"decimal(6,2)\"}"},"created":1799066003}');
INSERT INTO "tables" VALUES('default','e','"/e"','{"name":{"database":"default","table":"e"},"kind":"external","location":"/e","layout":{"columns":[{"name":"a","type":{"array":{"map":["string","int"]}},"comment":"c"},{"name":"s","type":{"struct":[["x","date"],["y","binary"]]}},{"name":"v","type":{"varchar":3}},{"name":"c","type":{"char":2}},{"name":"b","type":"boolean"},{"name":"f","type":"float"},{"name":"d","type":"double"},{"name":"t","type":"tinyint"},{"name":"m","type":"smallint"}],"stored_as":"parquet","serde_properties":{}},"partition_keys":[],"comment":"表","properties":{},"created":1799066003}');
INSERT INTO journal VALUES(1,'1','{"id":"1","subjects":[{"table":{"database":"ods","table":"t"}}],"discards":[{"from":"/old","to":"/.Trash/0-1/fs/old"}],"moves":[{"from":"/.staging-1/a","to":"/user/hive/warehouse/ods.db/t/dt=1/part-00000"}],"prunes":["/empty"],"catalog":[{"drop_partition":{"table":{"database":"ods","table":"t"},"values":["0"]}}]}');
INSERT INTO stagings VALUES('1','"/.staging-1"');
PRAGMA user_version = 1;
