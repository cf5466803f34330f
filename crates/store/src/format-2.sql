-- From format 1 to 2.

-- What a report needs of the pod, as JSON. It is derived, and null until the pod is indexed or a report asks for it.
ALTER TABLE pods ADD COLUMN figures TEXT;
-- A report reads this index alone.
CREATE INDEX pods_with_figures ON pods (namespace, workload, workload_kind, updated, worth, figures)
    WHERE figures IS NOT NULL;
CREATE INDEX pods_without_figures ON pods (namespace) WHERE figures IS NULL;
