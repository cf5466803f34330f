-- From format 2 to 3. `hash` is the store's own function of a text.

DROP INDEX pods_by_mirror;
DROP INDEX pods_by_time;
DROP INDEX pods_by_namespace;
DROP INDEX pods_by_name;
DROP INDEX pods_by_workload;
DROP INDEX pods_by_node;
DROP INDEX pods_by_worth;
DROP INDEX pods_by_due;
DROP INDEX pods_with_figures;
DROP INDEX pods_without_figures;
ALTER TABLE pods RENAME TO pods_of_format_2;

-- The labels that pods share, as JSON. `id` is the hash of that.
CREATE TABLE label_sets (id INTEGER PRIMARY KEY, uses INTEGER NOT NULL, labels TEXT NOT NULL);

-- The history of one pod, which those of its like are compressed against. It is a Zstandard frame.
CREATE TABLE templates (id INTEGER PRIMARY KEY, uses INTEGER NOT NULL, body BLOB NOT NULL);

-- Observations of one pod, as a Zstandard frame whose dictionary is the template; `pack::text` has what is in it. A pod's
-- history is these together with its rows in `observations`.
CREATE TABLE packs (id INTEGER PRIMARY KEY AUTOINCREMENT, template INTEGER NOT NULL, body BLOB NOT NULL);

-- Made anew, since rows that shrink in place give no page back. Format 1 describes the columns that it has.
CREATE TABLE pods (
    id            INTEGER PRIMARY KEY,
    uid           TEXT NOT NULL UNIQUE,
    mirror_uid    TEXT,
    namespace     TEXT NOT NULL DEFAULT '',
    name          TEXT NOT NULL DEFAULT '',
    workload_kind TEXT NOT NULL DEFAULT '',
    workload      TEXT NOT NULL DEFAULT '',
    node          TEXT,
    label_set     INTEGER,
    codes         TEXT NOT NULL DEFAULT '',
    severity      INTEGER,
    start_took    INTEGER,
    updated       INTEGER NOT NULL,
    worth         INTEGER NOT NULL DEFAULT 2,
    -- The owner, or '' where that is `node`, as it nearly always is.
    shipper       TEXT,
    due           INTEGER,
    counted       TEXT,
    orphan        INTEGER NOT NULL DEFAULT 0,
    figures       TEXT,
    pack          INTEGER,
    -- It may yet be reduced, should it end with no finding.
    reducible     INTEGER NOT NULL DEFAULT 1,
    -- `search` has its present text.
    searchable    INTEGER NOT NULL DEFAULT 0,
    owner         TEXT AS (iif(shipper = '', node, shipper))
);

INSERT INTO label_sets SELECT hash(labels), 1, labels FROM pods_of_format_2 WHERE TRUE
    ON CONFLICT DO UPDATE SET uses = uses + 1;
INSERT INTO pods
    SELECT id, uid, mirror_uid, namespace, name, workload_kind, workload, node, hash(labels), codes, severity,
           start_took, updated, worth, iif(owner = node, '', owner), due, counted, orphan, figures, NULL, FALSE, FALSE
    FROM pods_of_format_2;
DROP TABLE pods_of_format_2;

CREATE INDEX pods_by_mirror ON pods (mirror_uid) WHERE mirror_uid IS NOT NULL;
CREATE INDEX pods_by_time ON pods (updated);
CREATE INDEX pods_by_namespace ON pods (namespace, updated);
-- Four bytes, where a name has forty.
CREATE INDEX pods_by_name ON pods (hash(name) >> 32);
CREATE INDEX pods_by_node ON pods (hash(node) >> 32, worth);
-- A report reads this index alone.
CREATE INDEX pods_by_workload ON pods (namespace, workload, updated, workload_kind, worth, figures);
CREATE INDEX pods_by_worth ON pods (worth, updated);
CREATE INDEX pods_by_due ON pods (due) WHERE due IS NOT NULL;
CREATE INDEX pods_without_figures ON pods (namespace) WHERE figures IS NULL;
CREATE INDEX pods_to_reduce ON pods (updated) WHERE reducible AND worth = 0 AND severity IS NULL;
CREATE INDEX pods_to_search ON pods (id) WHERE NOT searchable AND namespace != '';

-- Which pods have each run of three characters in their text. It keeps neither the text nor the positions.
CREATE VIRTUAL TABLE search USING fts5(text, content = '', contentless_delete = 1, detail = none, tokenize = trigram);

-- What pods share goes with the last of them.
CREATE TRIGGER pod_dropped AFTER DELETE ON pods BEGIN
    DELETE FROM observations WHERE pod = old.id;
    DELETE FROM packs WHERE id = old.pack;
    DELETE FROM search WHERE rowid = old.id;
    UPDATE label_sets SET uses = uses - 1 WHERE id = old.label_set;
END;
CREATE TRIGGER pod_labelled AFTER UPDATE OF label_set ON pods WHEN new.label_set IS NOT old.label_set BEGIN
    UPDATE label_sets SET uses = uses + 1 WHERE id = new.label_set;
    UPDATE label_sets SET uses = uses - 1 WHERE id = old.label_set;
END;
CREATE TRIGGER pod_packed AFTER UPDATE OF pack ON pods BEGIN
    UPDATE templates SET uses = uses + 1 WHERE id = (SELECT template FROM packs WHERE id = new.pack);
    DELETE FROM packs WHERE id = old.pack;
END;
CREATE TRIGGER pack_dropped AFTER DELETE ON packs BEGIN
    UPDATE templates SET uses = uses - 1 WHERE id = old.template;
END;
CREATE TRIGGER label_set_unused AFTER UPDATE ON label_sets WHEN new.uses = 0 BEGIN
    DELETE FROM label_sets WHERE id = new.id;
END;
CREATE TRIGGER template_unused AFTER UPDATE ON templates WHEN new.uses = 0 BEGIN
    DELETE FROM templates WHERE id = new.id;
END;
