//! The statements about the tables and indexes of one database.
//!
//! A column that is named like a key of the charts goes straight to them. `oids` is a list of numbers with commas.

const PARENT: &str = "(SELECT p.relname FROM pg_inherits h JOIN pg_class p ON p.oid = h.inhparent
    WHERE h.inhrelid = s.relid ORDER BY h.inhseqno LIMIT 1)";

/// The relations that one session has, or wants, to itself. Asking for the size of one would wait for that.
const LOCKED: &str = "SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

/// The `most` that seem largest, by figures that take no look at the disk. Rows count where no vacuum has been yet.
pub(super) fn list_tables(most: &str) -> String {
    format!(
        "SELECT relid AS oid, schemaname, relname, {PARENT} AS parent, is_partitioned, total
FROM (
  SELECT t.relid, t.schemaname, t.relname, c.relkind = 'p' AS is_partitioned, count(*) OVER () AS total
  FROM pg_stat_user_tables t JOIN pg_class c ON c.oid = t.relid
  WHERE c.relpersistence <> 't'
  ORDER BY greatest(c.relpages, t.n_live_tup / 100)
    + coalesce((SELECT relpages FROM pg_class WHERE oid = c.reltoastrelid), 0) DESC, t.relid
  LIMIT {most}
) s"
    )
}

pub(super) fn list_indexes(most: &str) -> String {
    format!(
        "SELECT indexrelid AS oid, schemaname, relname, indexrelname, {PARENT} AS parent, is_used, total
FROM (
  SELECT i.indexrelid, i.relid, i.schemaname, i.relname, i.indexrelname, count(*) OVER () AS total,
    i.idx_scan > 0 OR i.idx_tup_read > 0 AS is_used
  FROM pg_stat_user_indexes i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE c.relpersistence <> 't'
  ORDER BY c.relpages DESC, i.indexrelid
  LIMIT {most}
) s"
    )
}

/// A table's size takes in its indexes and its TOAST table, so a lock on any of those counts.
pub(super) fn table_sizes(oids: &str) -> String {
    format!(
        "WITH locked AS ({LOCKED}),
  held_up AS (
    SELECT relation FROM locked UNION SELECT indrelid FROM pg_index WHERE indexrelid IN (SELECT relation FROM locked)
  )
SELECT oid, pg_total_relation_size(oid) AS size FROM pg_class
WHERE oid = ANY ('{{{oids}}}') AND oid NOT IN (TABLE held_up) AND reltoastrelid NOT IN (TABLE held_up)"
    )
}

pub(super) fn index_sizes(oids: &str) -> String {
    format!(
        "SELECT oid, pg_relation_size(oid) AS size FROM unnest('{{{oids}}}'::oid[]) oid WHERE oid NOT IN ({LOCKED})"
    )
}

/// What [`bloat::of_table`](super::bloat::of_table) needs. `pg_stats` hides the tables that the role may not read.
pub(super) fn table_statistics(oids: &str) -> String {
    format!(
        "SELECT c.oid, c.relpages, c.reltuples::bigint, {FILLFACTOR}, c.relnatts, s.*,
  has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AS is_readable,
  s.known = (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS is_known,
  (SELECT max(x.relpages) FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid WHERE i.indrelid = c.oid) AS kin_pages
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
  LATERAL (
    SELECT count(*) AS known, count(*) FILTER (WHERE null_frac = 1) AS null_columns, {WIDTH}
    FROM pg_stats WHERE schemaname = n.nspname AND tablename = c.relname AND inherited = (c.relkind = 'p')
  ) s
WHERE c.oid = ANY ('{{{oids}}}')"
    )
}

/// The same for B-trees. The statistics of an expression are filed under the index, and those of a column under its table.
/// They describe all rows, so they say nothing of those in a partial index.
pub(super) fn index_statistics(oids: &str) -> String {
    format!(
        "SELECT c.oid, c.relpages, c.reltuples::bigint, {FILLFACTOR}, s.*, true AS is_readable,
  s.known = i.indnatts AND i.indpred IS NULL AS is_known, t.relpages AS kin_pages
FROM pg_class c JOIN pg_index i ON i.indexrelid = c.oid JOIN pg_class t ON t.oid = i.indrelid
  JOIN pg_namespace n ON n.oid = c.relnamespace,
  LATERAL (
    SELECT count(*) AS known, {WIDTH}
    FROM pg_attribute a LEFT JOIN pg_attribute base ON base.attrelid = t.oid AND base.attnum = i.indkey[a.attnum - 1],
      LATERAL (
        SELECT null_frac, avg_width FROM pg_stats
        WHERE schemaname = n.nspname AND tablename = CASE WHEN base.attname IS NULL THEN c.relname ELSE t.relname END
          AND attname = coalesce(base.attname, a.attname) AND NOT inherited
        LIMIT 1
      ) found
    WHERE a.attrelid = c.oid AND a.attnum > 0
  ) s
WHERE c.oid = ANY ('{{{oids}}}') AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree')"
    )
}

const FILLFACTOR: &str =
    "(SELECT option_value FROM pg_options_to_table(c.reloptions) WHERE option_name = 'fillfactor') AS fillfactor";

const WIDTH: &str = "ceil(sum((1 - null_frac) * avg_width))::bigint AS width, max(null_frac) > 0 AS has_nulls";

/// The two that run at each collection. Neither locks a table. With no `oids`, they cover all.
pub(super) fn activity(oids: Option<&str>, block_size: i64) -> [String; 2] {
    let only = oids.map(|oids| format!(" WHERE relid = ANY ('{{{oids}}}')")).unwrap_or_default();
    let age = |of| format!("trunc(date_part('epoch', now() - last_{of}))::bigint AS {of}_age");
    let bytes = |of| format!("{of}_blks_read * {block_size} AS {of}_read, {of}_blks_hit * {block_size} AS {of}_hit");
    // A standby does not count rows, and would give 0.
    let [live, dead] =
        ["live", "dead"].map(|of| format!("CASE WHEN (SELECT NOT pg_is_in_recovery()) THEN n_{of}_tup END"));
    let ages = ["vacuum", "autovacuum", "analyze", "autoanalyze"].map(age).join(", ");
    let bytes = ["heap", "idx", "toast", "tidx"].map(bytes).join(", ");
    [
        format!(
            "SELECT relid, {live} AS live, {dead} AS dead, n_tup_upd AS updated, n_tup_hot_upd AS hot,
  n_tup_ins AS inserted, n_tup_del AS deleted, seq_scan, seq_tup_read,
  coalesce(idx_scan, 0) AS idx_scan, coalesce(idx_tup_fetch, 0) AS idx_tup_fetch, {ages}
FROM pg_stat_user_tables{only}"
        ),
        format!("SELECT relid, {bytes} FROM pg_statio_user_tables{only}"),
    ]
}
