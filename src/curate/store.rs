//! Decisions in SQLite. Rows are only ever added: an undo is a row that names the batch it takes back.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, Row, TransactionBehavior, params};

use super::{ConceptRef, Decision, Target};

const VERSION: i32 = 1;

const SCHEMA: &str = "
    CREATE TABLE decisions (
        id TEXT NOT NULL UNIQUE, batch TEXT NOT NULL, time TEXT NOT NULL, curator TEXT NOT NULL,
        verdict TEXT NOT NULL, scope TEXT NOT NULL, term TEXT NOT NULL, own_id TEXT, own_label TEXT,
        concept_id TEXT, object_label TEXT NOT NULL, score REAL, position INTEGER PRIMARY KEY
    ) STRICT;
    CREATE TABLE undos (id TEXT PRIMARY KEY, batch TEXT NOT NULL UNIQUE, time TEXT NOT NULL, curator TEXT NOT NULL) STRICT;";

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    /// Opens the store, and creates it if it is not there.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<Connection> {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            let mut connection = Connection::open(path)?;
            connection.busy_timeout(Duration::from_secs(10))?;
            // The rollback journal, unlike WAL, works on network drives, and leaves every decision in the one file.
            connection.pragma_update(None, "synchronous", "EXTRA")?;
            let version = |connection: &Connection| {
                connection.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))
            };
            if version(&connection)? == 0 {
                let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
                if version(&transaction)? == 0 {
                    transaction.execute_batch(SCHEMA)?;
                    transaction.pragma_update(None, "user_version", VERSION)?;
                }
                transaction.commit()?;
            }
            ensure!(version(&connection)? == VERSION, "it was written by a newer surfcon; upgrade to open it");
            Ok(connection)
        };
        Ok(Self {
            connection: open().with_context(|| format!("cannot open the decisions in {}", path.display()))?,
            path: path.to_owned(),
        })
    }

    /// Changes whenever another connection has written.
    pub fn version(&self) -> Result<i64> {
        Ok(self.connection.pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    /// Every decision that was not undone, oldest first.
    pub fn read(&self) -> Result<Vec<Decision>> {
        let read = || -> Result<_> {
            let mut select = self
                .connection
                .prepare("SELECT * FROM decisions WHERE batch NOT IN (SELECT batch FROM undos) ORDER BY position")?;
            select.query_and_then([], decision)?.collect()
        };
        read().with_context(|| format!("cannot read the decisions in {}", self.path.display()))
    }

    /// Adds all of them or none. They are on the disk when this returns.
    pub fn append(&mut self, decisions: &[Decision]) -> Result<()> {
        let mut append = || -> Result<()> {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for Decision { id, batch, time, curator, verdict, scope, target, score } in decisions {
                let (own, concept) = (target.own(), target.concept().map(|concept| &concept.id));
                let (own_id, own_label) = (own.map(|own| &own.id), own.map(|own| &own.label));
                transaction.execute(
                    "INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                    params![
                        id,
                        batch,
                        time,
                        curator,
                        verdict.as_str(),
                        scope.as_str(),
                        target.term(),
                        own_id,
                        own_label,
                        concept,
                        target.object_label(),
                        score
                    ],
                )?;
            }
            Ok(transaction.commit()?)
        };
        append().with_context(|| format!("cannot save to {}", self.path.display()))
    }

    pub fn undo(&mut self, batch: &str, time: &str, curator: &str) -> Result<()> {
        let row = params![uuid::Uuid::new_v4().to_string(), batch, time, curator];
        let undone = self.connection.execute("INSERT OR IGNORE INTO undos VALUES (?, ?, ?, ?)", row);
        undone.map(drop).with_context(|| format!("cannot save to {}", self.path.display()))
    }
}

fn decision(row: &Row) -> Result<Decision> {
    let (term, label) = (row.get("term")?, row.get("object_label")?);
    let target = match (row.get("own_id")?, row.get("concept_id")?) {
        (Some(own), Some(id)) => Target::Mapping {
            term,
            own: ConceptRef { id: own, label: row.get("own_label")? },
            concept: ConceptRef { id, label },
        },
        (None, Some(id)) => Target::Synonym { term, concept: ConceptRef { id, label } },
        (_, None) => Target::Pair { term, other: label },
    };
    Ok(Decision {
        id: row.get("id")?,
        batch: row.get("batch")?,
        time: row.get("time")?,
        curator: row.get("curator")?,
        verdict: row.get::<_, String>("verdict")?.parse()?,
        scope: row.get::<_, String>("scope")?.parse()?,
        target,
        score: row.get("score")?,
    })
}
