-- A store as format version 1 writes it. Every later release must open it: do not edit.
PRAGMA application_id = 1835557740;
PRAGMA user_version = 1;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT NOT NULL, op TEXT NOT NULL, device TEXT NOT NULL, source TEXT NOT NULL,
    chip TEXT NOT NULL, cache TEXT NOT NULL, caveat TEXT NOT NULL, fingerprint TEXT NOT NULL,
    seed INTEGER NOT NULL, host TEXT NOT NULL, versions TEXT NOT NULL);
CREATE TABLE points (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, card TEXT NOT NULL, run INTEGER NOT NULL REFERENCES runs,
    variant TEXT NOT NULL, shape TEXT NOT NULL, plan TEXT NOT NULL, derived TEXT NOT NULL, status TEXT NOT NULL,
    checked INTEGER NOT NULL, UNIQUE (key, card));
CREATE TABLE samples (
    point INTEGER NOT NULL REFERENCES points, number INTEGER NOT NULL, run INTEGER NOT NULL REFERENCES runs,
    time_us REAL NOT NULL, PRIMARY KEY (point, number)) WITHOUT ROWID;
INSERT INTO runs VALUES (1, '2027-01-02T05:00:00+00:00', 'double', 'board', 'measured', 'Ascend910B2', 'cold', '',
    'fake 1', 7, 'host', '{"mhclab":"0.1.0","numpy":"2.4.6","python":"3.11.7"}');
INSERT INTO points VALUES (1, '0f1e2d3c4b5a69788796a5b4c3d2e1f0', 'board', 1, 'way=wide', '{"length":2000000000}',
    '{"way":"wide"}', '{}', 'wide takes at most 1000000000 elements', 0);
INSERT INTO points VALUES (2, '00112233445566778899aabbccddeeff', 'board', 1, 'way=lean', '{"length":100,"scale":1}',
    '{"way":"lean","tile":64,"tiling_key":1000000000000000001}', '{"moved_bytes":800,"gbps":0.123}', 'ok', 1);
INSERT INTO samples VALUES (2, 0, 1, 6.0), (2, 1, 1, 7.25), (2, 2, 1, 6.5);
