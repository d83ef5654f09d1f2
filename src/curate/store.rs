//! Decisions in SQLite. Rows are only ever added: an undo is a row that names the batch it takes back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, Row, TransactionBehavior, params};
use rustc_hash::FxHashSet;

use super::{Choice, ConceptRef, Decision, Details, Target, database};

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    /// Opens the store, and creates it if it is not there.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { connection: database::open(path)?, path: path.to_owned() })
    }

    /// A store that keeps nothing.
    pub fn in_memory() -> Result<Self> {
        Ok(Self { connection: database::in_memory()?, path: PathBuf::new() })
    }

    /// The file that holds a copy of the store at `path`.
    pub fn spare(path: &Path) -> PathBuf {
        database::spare(path)
    }

    /// Makes all of a change or none. It is on the disk when this returns.
    fn change(&mut self, change: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        let commit = |connection: &mut Connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            change(&transaction)?;
            anyhow::Ok(transaction.commit()?)
        };
        commit(&mut self.connection).with_context(|| format!("cannot save to {}", self.path.display()))?;
        // The change stands whether or not there is room for a copy.
        if self.path.is_file() {
            _ = database::save_spare(&mut self.connection, &self.path);
        }
        Ok(())
    }

    /// Changes whenever another connection has written.
    pub fn version(&self) -> Result<i64> {
        Ok(self.connection.pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    /// Every decision that was not undone, oldest first.
    pub fn read(&self) -> Result<Vec<Decision>> {
        let read = || -> Result<_> {
            let mut select = self.connection.prepare(
                "SELECT * FROM decisions WHERE batch NOT IN (SELECT undos.batch FROM undos) ORDER BY position",
            )?;
            select.query_and_then([], decision)?.collect()
        };
        read().map_err(|error| database::damaged(&self.path, error))
    }

    /// Adds all of them or none.
    pub fn append(&mut self, decisions: &[Decision]) -> Result<()> {
        self.change(|connection| {
            let mut insert = connection.prepare(
                "INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?, NULL)",
            )?;
            let mut select = connection.prepare("SELECT * FROM decisions WHERE id = ?")?;
            let mut seal = connection.prepare("UPDATE decisions SET checksum = ? WHERE id = ?")?;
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
                insert.execute(row)?;
                seal.execute(params![select.query_row([id], database::checksum)?, id])?;
            }
            Ok(())
        })
    }

    pub fn undo(&mut self, batch: &str, time: &str, curator: &str) -> Result<()> {
        let row = [&uuid::Uuid::new_v4().to_string(), batch, time, curator];
        self.change(|connection| {
            Ok(connection.execute("INSERT OR IGNORE INTO undos VALUES (?, ?, ?, ?)", row).map(drop)?)
        })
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
        self.change(|connection| {
            let mut insert = connection.prepare("INSERT OR IGNORE INTO exports VALUES (?, ?, ?)")?;
            ids.iter().try_for_each(|id| Ok(insert.execute([id, format, time]).map(drop)?))
        })
    }
}

fn decision(row: &Row) -> Result<Decision> {
    let (stored, found) = (row.get::<_, Option<i64>>("checksum")?, database::checksum(row)?);
    ensure!(stored.is_none_or(|stored| stored == found), "a decision has changed since it was saved");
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
