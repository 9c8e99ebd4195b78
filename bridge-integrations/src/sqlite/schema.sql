CREATE TABLE runs (
    id      INTEGER PRIMARY KEY, -- the order of opening
    handle  TEXT NOT NULL UNIQUE,
    owner   INTEGER,             -- null once the run is closed, and 0 while it waits for a worker
    project TEXT NOT NULL,
    job     TEXT NOT NULL,
    outcome TEXT,
    summary TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX runs_by_project ON runs (project);
CREATE INDEX runs_by_job ON runs (job);
CREATE INDEX runs_by_outcome ON runs (outcome) WHERE outcome IS NOT NULL;

-- In the order of arrival, so that one commit for many runs touches few pages.
CREATE TABLE entries (
    run      INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    entry    TEXT NOT NULL,
    UNIQUE (run, sequence)
) STRICT;

CREATE TABLE markers (
    id     INTEGER PRIMARY KEY, -- the order of marking
    key    TEXT NOT NULL UNIQUE,
    owner  INTEGER NOT NULL,
    marker TEXT NOT NULL
) STRICT;

CREATE TABLE documents (
    shelf    TEXT NOT NULL,
    key      TEXT NOT NULL,
    document TEXT NOT NULL,
    UNIQUE (shelf, key)
) STRICT;
