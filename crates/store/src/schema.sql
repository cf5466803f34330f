-- Format 1. Times are nanoseconds since 1970.

CREATE TABLE meta (key TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO meta VALUES ('epoch', random());

CREATE TABLE observations (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    pod      INTEGER NOT NULL,
    -- Rows of one pod with the same slot say the same thing, so only one is kept.
    slot     INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    -- Whether an agent sent it here.
    shipped  INTEGER NOT NULL,
    body     TEXT NOT NULL,
    UNIQUE (pod, slot)
);
INSERT INTO sqlite_sequence VALUES ('observations', 0);

CREATE TABLE pods (
    id            INTEGER PRIMARY KEY,
    uid           TEXT NOT NULL UNIQUE,
    -- These are derived, and only serve to find pods.
    mirror_uid    TEXT,
    namespace     TEXT NOT NULL DEFAULT '',
    name          TEXT NOT NULL DEFAULT '',
    workload_kind TEXT NOT NULL DEFAULT '',
    workload      TEXT NOT NULL DEFAULT '',
    node          TEXT,
    labels        TEXT NOT NULL DEFAULT '{}',
    codes         TEXT NOT NULL DEFAULT '',
    severity      INTEGER,
    start_took    INTEGER,
    updated       INTEGER NOT NULL,
    -- 0: finished and healthy, 1: finished and troubled, 2: unfinished, 3: unfinished and waiting, in a gap or with an active
    -- finding, 4: unfinished and cut down to its latest state. The least goes first.
    worth         INTEGER NOT NULL DEFAULT 2,
    -- The hub's: the node that may write it, when to derive it again, and its note of the last review.
    owner         TEXT,
    due           INTEGER,
    counted       TEXT,
    -- The hub's: its owner has begun a new store, and has sent nothing of it from there.
    orphan        INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX pods_by_mirror ON pods (mirror_uid) WHERE mirror_uid IS NOT NULL;
CREATE INDEX pods_by_time ON pods (updated);
CREATE INDEX pods_by_namespace ON pods (namespace, updated);
CREATE INDEX pods_by_name ON pods (name);
CREATE INDEX pods_by_workload ON pods (workload, namespace, updated);
CREATE INDEX pods_by_node ON pods (node, worth);
CREATE INDEX pods_by_worth ON pods (worth, updated);
CREATE INDEX pods_by_due ON pods (due) WHERE due IS NOT NULL;

-- How far each node's store has been received.
CREATE TABLE shippers (
    node     TEXT PRIMARY KEY,
    epoch    INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    heard    INTEGER NOT NULL
) WITHOUT ROWID;
