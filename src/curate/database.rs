//! The decisions' file: its schema, its checks, and its spare copy.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, MAIN_DB, Row, TransactionBehavior};
use xxhash_rust::xxh3::Xxh3;

use crate::io::draft_beside;

/// Each takes the file from the version that is its place to the next. They are only ever added to.
const MIGRATIONS: [&str; 3] = [
    "CREATE TABLE decisions (
        id TEXT NOT NULL UNIQUE, batch TEXT NOT NULL, time TEXT NOT NULL, curator TEXT NOT NULL,
        verdict TEXT NOT NULL, scope TEXT NOT NULL, term TEXT NOT NULL, own_id TEXT, own_label TEXT,
        concept_id TEXT, object_label TEXT NOT NULL, score REAL, position INTEGER PRIMARY KEY
    ) STRICT;
    CREATE TABLE undos (id TEXT PRIMARY KEY, batch TEXT NOT NULL UNIQUE, time TEXT NOT NULL, curator TEXT NOT NULL) STRICT;",
    "ALTER TABLE decisions ADD surface REAL;
    ALTER TABLE decisions ADD context REAL;
    ALTER TABLE decisions ADD spelling TEXT NOT NULL DEFAULT '';
    ALTER TABLE decisions ADD type TEXT NOT NULL DEFAULT '';
    ALTER TABLE decisions ADD sources TEXT NOT NULL DEFAULT '';
    ALTER TABLE decisions ADD comment TEXT NOT NULL DEFAULT '';
    ALTER TABLE decisions ADD importer TEXT;
    CREATE TABLE exports (decision TEXT NOT NULL, format TEXT NOT NULL, time TEXT NOT NULL, PRIMARY KEY (format, decision)) STRICT;",
    "ALTER TABLE decisions ADD checksum INTEGER;",
];

/// The columns of `decisions` that stand before its checksum.
const SUMMED_COLUMNS: usize = 20;

pub fn in_memory() -> Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    migrate(&mut connection)?;
    Ok(connection)
}

/// Opens the file, and creates it if it is not there.
pub fn open(path: &Path) -> Result<Connection> {
    let cannot = || format!("cannot open the decisions in {}", path.display());
    if !path.exists() {
        create(path).with_context(cannot)?;
    }
    let mut connection = Connection::open(path).with_context(cannot)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    check(&connection).map_err(|error| damaged(path, error))?;
    // The rollback journal, unlike WAL, works on network drives, and leaves every decision in the one file.
    connection.pragma_update(None, "synchronous", "EXTRA")?;
    migrate(&mut connection).with_context(cannot)?;
    Ok(connection)
}

/// The file appears with its schema, so an empty one can only be a damaged one.
fn create(path: &Path) -> Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut draft = draft_beside(path)?;
    draft.write_all(&in_memory()?.serialize(MAIN_DB)?)?;
    draft.as_file().sync_all()?;
    // Another process may have been first.
    draft.persist_noclobber(path).map(drop).or_else(|error| if path.exists() { Ok(()) } else { Err(error.into()) })
}

fn version(connection: &Connection) -> Result<usize> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))? as usize)
}

fn migrate(connection: &mut Connection) -> Result<()> {
    if version(connection)? < MIGRATIONS.len() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (migration, reached) in MIGRATIONS.iter().zip(1..).skip(version(&transaction)?) {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", reached)?;
        }
        transaction.commit()?;
    }
    ensure!(version(connection)? == MIGRATIONS.len(), "it was written by a newer surfcon; upgrade to open it");
    Ok(())
}

fn check(connection: &Connection) -> Result<()> {
    ensure!(version(connection)? > 0, "the file is empty");
    let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    ensure!(verdict == "ok", crate::text::tidy(&verdict));
    Ok(())
}

/// Says how to mend the file, unless the error is one of access.
pub fn damaged(path: &Path, error: anyhow::Error) -> anyhow::Error {
    use ErrorCode::{CannotOpen, DatabaseBusy, PermissionDenied, ReadOnly, SystemIoFailure};
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    if matches!(code, Some(CannotOpen | DatabaseBusy | PermissionDenied | ReadOnly | SystemIoFailure)) {
        return error.context(format!("cannot read the decisions in {}", path.display()));
    }
    let remedy = match spare(path) {
        spare if spare.exists() => format!("copy {} over it, which was saved with the last decision", spare.display()),
        _ => "restore it from a backup".to_owned(),
    };
    anyhow!("{} is damaged ({error:#}); {remedy}", path.display())
}

/// SQLite notices damage to its structure, but not to a row's text.
pub fn checksum(row: &Row) -> rusqlite::Result<i64> {
    let mut hash = Xxh3::new();
    for column in 0..SUMMED_COLUMNS {
        match row.get_ref(column)? {
            ValueRef::Null => {}
            ValueRef::Integer(number) => hash.update(&number.to_le_bytes()),
            ValueRef::Real(number) => hash.update(&number.to_le_bytes()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => hash.update(bytes),
        }
        hash.update(&[0xff]);
    }
    Ok(hash.digest() as i64)
}

pub fn spare(path: &Path) -> PathBuf {
    path.with_extension("spare.sqlite")
}

/// Not synced: it guards against damage to the file, and the file itself against a loss of power.
pub fn save_spare(connection: &mut Connection, path: &Path) -> Result<()> {
    let copy = |connection: &mut Connection| {
        // From this reading on nobody can commit, so the last copy to be put in place is the newest.
        version(connection)?;
        let mut draft = draft_beside(path)?;
        draft.as_file().set_permissions(path.metadata()?.permissions())?;
        draft.write_all(&connection.serialize(MAIN_DB)?)?;
        anyhow::Ok(draft.persist(spare(path)).map(drop)?)
    };
    connection.execute_batch("BEGIN")?;
    let copied = copy(connection);
    connection.execute_batch("COMMIT")?;
    copied
}
