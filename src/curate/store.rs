//! Decisions in SQLite. Rows are only ever added: an undo is a row that names the batch it takes back.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, Row, TransactionBehavior, params};
use rustc_hash::FxHashSet;

use super::{Choice, ConceptRef, Decision, Details, Target};

/// Each takes the file from the version that is its place to the next. They are only ever added to.
const MIGRATIONS: [&str; 2] = [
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
];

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
                connection
                    .pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
                    .map(|version| version as usize)
            };
            if version(&connection)? < MIGRATIONS.len() {
                let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
                for (migration, reached) in MIGRATIONS.iter().zip(1..).skip(version(&transaction)?) {
                    transaction.execute_batch(migration)?;
                    transaction.pragma_update(None, "user_version", reached)?;
                }
                transaction.commit()?;
            }
            ensure!(version(&connection)? == MIGRATIONS.len(), "it was written by a newer surfcon; upgrade to open it");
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
            for Decision { id, batch, time, curator, recorder, choice } in decisions {
                let Choice { verdict, scope, target, details: Details { spelling, kind, sources, comment }, scores } =
                    choice;
                let (own, concept) = (target.own(), target.concept().map(|concept| &concept.id));
                let (own_id, own_label) = (own.map(|own| &own.id), own.map(|own| &own.label));
                let [score, surface, context] = [0, 1, 2].map(|at| scores.map(|scores| scores[at]));
                let (verdict, scope, term, label) =
                    (verdict.as_str(), scope.as_str(), target.term(), target.object_label());
                let (sources, importer) = (sources.join("|"), Some(recorder).filter(|&recorder| recorder != curator));
                #[rustfmt::skip]
                let row = params![
                    id, batch, time, curator, verdict, scope, term, own_id, own_label, concept, label, score,
                    surface, context, spelling, kind, sources, comment, importer
                ];
                transaction.execute(
                    "INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?)",
                    row,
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

    /// The decision that was recorded under an id, even if it has been undone or replaced since.
    pub fn recorded(&self, id: &str) -> Result<Option<Decision>> {
        let mut select = self.connection.prepare_cached("SELECT * FROM decisions WHERE id = ?")?;
        select.query_and_then([id], decision)?.next().transpose()
    }

    /// The ids of the decisions that exports in this format have held.
    pub fn exported(&self, format: &str) -> Result<FxHashSet<String>> {
        let mut select = self.connection.prepare("SELECT decision FROM exports WHERE format = ?")?;
        Ok(select.query_map([format], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn record_export(&mut self, format: &str, ids: &[String], time: &str) -> Result<()> {
        let mut record = || -> Result<()> {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for id in ids {
                transaction.execute("INSERT OR IGNORE INTO exports VALUES (?, ?, ?)", [id, format, time])?;
            }
            Ok(transaction.commit()?)
        };
        record().with_context(|| format!("cannot record the export in {}", self.path.display()))
    }
}

fn decision(row: &Row) -> Result<Decision> {
    let text = |column: &str| row.get::<_, String>(column);
    let (term, label) = (text("term")?, text("object_label")?);
    let target = match (row.get("own_id")?, row.get("concept_id")?) {
        (Some(own), Some(id)) => Target::Mapping {
            term,
            own: ConceptRef { id: own, label: text("own_label")? },
            concept: ConceptRef { id, label },
        },
        (None, Some(id)) => Target::Synonym { term, concept: ConceptRef { id, label } },
        (_, None) if label.is_empty() => Target::Alone { term },
        (_, None) => Target::Pair { term, other: label },
    };
    let sources = text("sources")?.split_terminator('|').map(str::to_owned).collect();
    let details = Details { spelling: text("spelling")?, kind: text("type")?, sources, comment: text("comment")? };
    let [score, surface, context] = ["score", "surface", "context"].map(|column| row.get::<_, Option<f32>>(column));
    let scores = [surface?.unwrap_or(0.0), context?.unwrap_or(0.0)];
    let scores = score?.map(|score| [score, scores[0], scores[1]]);
    Ok(Decision {
        id: text("id")?,
        batch: text("batch")?,
        time: text("time")?,
        curator: text("curator")?,
        recorder: row.get::<_, Option<String>>("importer")?.unwrap_or(text("curator")?),
        choice: Choice { verdict: text("verdict")?.parse()?, scope: text("scope")?.parse()?, target, details, scores },
    })
}
