//! A count in parts, for a cluster. Each stage reads lines and writes lines; between the stages, the cluster brings
//! each patient's notes together, and adds up the numbers of the lines that have the same key.
//!
//! No part holds half a patient, so numbers of patients add up too. The privacy rules wait for the sums.

use core::fmt::NumBuffer;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::counter::{self, Counts, Lexicon};
use super::discovery::{self, Candidate};
use super::tally::Seen;
use super::{Census, Crf, Harvest, Job, Policy, Rules};
use crate::corpus::{Corpus, Document};
use crate::extract::{Dictionary, Extractor, Finder};
use crate::io::{ArrayReader, Json, Progress, Stored, is_stdin, to_bytes, write_atomically};
use crate::kb::Kb;
use crate::stored_fields;
use crate::text::mix;

/// The options of the count. The driver of a cluster reads them too.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub output: PathBuf,
    files: Vec<PathBuf>,
    rules: Rules,
    policy: Policy,
    approved: Vec<String>,
}

/// All that the stages need, as one file that is sent to every machine.
pub struct Plan {
    pub settings: Json<Settings>,
    kbs: Vec<Kb>,
    extractor: Option<Extractor>,
    /// The new terms to count, once they are chosen, with their finds.
    candidates: Json<Vec<(Candidate, discovery::Finds)>>,
}
stored_fields!(Plan { settings, kbs, extractor, candidates });

/// What `read` writes for the later stages.
#[derive(Serialize, Deserialize)]
enum Item {
    Document(Document),
    End(Census),
}

/// What a line of `tally` counts. Its numbers are windows, patients and mentions, but for the census.
#[derive(Serialize, Deserialize)]
enum Key {
    Edge(u32, u32),
    Term(u32),
    Spelling(u32, String),
    All,
    /// Documents that were read, records that could not be, and documents that were counted.
    Census,
}

impl Plan {
    pub fn new(job: Job, output: &Path) -> Result<Self> {
        let (corpus, policy, _) = job.prepare()?;
        let extractor = match job.crf {
            Crf::Given(extractor) => Some(*extractor),
            _ if job.rules.kb_only => None,
            _ => bail!(
                "a cluster trains no CRF; give --kb-only, or the --model that `surfcon extract train` makes of a sample"
            ),
        };
        let located = |file: &PathBuf| if is_stdin(file) { Ok(file.clone()) } else { std::path::absolute(file) };
        let settings = Settings {
            output: std::path::absolute(output)?,
            files: corpus.files.iter().map(located).collect::<Result<_, _>>()?,
            rules: job.rules.clone(),
            approved: job.approved.unwrap_or_default().to_vec(),
            policy,
        };
        Ok(Self { settings: Json(settings), kbs: job.kbs.to_vec(), extractor, candidates: Json(Vec::new()) })
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::load("plan", &ArrayReader::open(path)?)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_atomically(path, |out| Ok(out.write_all(&to_bytes("plan", self)?)?))
    }

    /// Takes files' places, or the notes themselves where the corpus is `-`. Writes each document after its patient's key.
    pub fn read(&self, input: impl Read, out: &mut impl Write, progress: &dyn Progress) -> Result<()> {
        let Settings { files, rules, policy, .. } = &self.settings.0;
        let policy = Policy { needs_dates: rules.needs_dates(), ..*policy };
        let places: Vec<u32> = match files.iter().any(|file| is_stdin(file)) {
            true => vec![0],
            false => BufReader::new(input).lines().map(|line| Ok(line?.parse()?)).collect::<Result<_>>()?,
        };
        for file in places {
            let corpus = Corpus::new(
                files.get(file as usize..=file as usize).context("the plan has no such file")?,
                &rules.reading,
            )?;
            let census = policy.read(&corpus.with_dates(policy.reads_dates()), progress, &mut |document| {
                let key = policy.patient(&Document {
                    file,
                    place: document.place,
                    patient: document.patient,
                    ..Document::default()
                });
                // Places repeat among the parts of a stream, so the text tells its notes apart.
                let key = if document.patient.is_none() && (policy.public || policy.one_note_per_patient) {
                    mix(key, xxh3_64(document.text.as_bytes()))
                } else {
                    key
                };
                write_item(
                    out,
                    key,
                    &Item::Document(Document {
                        patient: Some(key),
                        text: document.text,
                        day: document.day,
                        tree: document.tree,
                        ..Document::default()
                    }),
                )
            })?;
            write_item(out, file.into(), &Item::End(census))?;
        }
        Ok(())
    }

    /// Takes documents, and writes what the finder says of each string.
    pub fn discover(&self, input: impl Read + Send, out: &mut impl Write, progress: &dyn Progress) -> Result<()> {
        let dictionary = Dictionary::new(&self.kbs);
        let finder = Finder::new(&dictionary, self.extractor.as_ref())?;
        let found = discovery::discover(|visit| read_items(input, visit).map(drop), &finder, progress)?;
        found.iter().try_for_each(|spelling| write_sum(out, spelling, spelling.finds.as_flattened()))
    }

    /// Takes the sums of `discover`, and adds the strings that are worth counting to the plan.
    pub fn choose(self, input: impl Read) -> Result<Self> {
        let mut found = Vec::new();
        read_sums(input, |mut spelling: Candidate, numbers: [u64; 10]| {
            spelling.finds = bytemuck::cast(numbers);
            found.push(spelling);
        })?;
        let chosen = discovery::shortlist(found, &self.settings.0.policy).into_iter();
        Ok(Self { candidates: Json(chosen.map(|candidate| (candidate.clone(), candidate.finds)).collect()), ..self })
    }

    fn lexicon<'a>(&self, dictionary: &'a Dictionary) -> Lexicon<'a> {
        let mut candidates = self.candidates.0.clone();
        candidates.iter_mut().for_each(|(candidate, finds)| candidate.finds = *finds);
        Lexicon::new(
            dictionary,
            candidates.into_iter().map(|(candidate, _)| candidate).collect(),
            &self.settings.0.approved,
        )
    }

    /// Takes the documents of some patients, and writes all their counts, under the floor or not.
    pub fn tally(&self, input: impl Read + Send, out: &mut impl Write, progress: &dyn Progress) -> Result<()> {
        let dictionary = Dictionary::new(&self.kbs);
        let (Counts { tally, mentions, spellings, .. }, census) = counter::count(
            |visit| read_items(input, visit),
            &self.lexicon(&dictionary),
            &self.settings.0.policy,
            progress,
        )?;
        let terms = Vec::from_iter((0..tally.terms.len() as u32).filter(|&term| tally.term(term).windows > 0));
        for ([a, b], windows, patients) in
            tally.windows.edges(&terms, 1, |pair, windows, patients| (pair, windows, patients))?
        {
            write_sum(out, &Key::Edge(terms[a as usize], terms[b as usize]), &[windows, patients, 0])?;
        }
        for term in terms {
            write_sum(
                out,
                &Key::Term(term),
                &[tally.term(term).windows, tally.term(term).patients, mentions[term as usize]],
            )?;
        }
        for ((term, text), seen) in spellings.into_iter().zip(&tally.spellings) {
            write_sum(out, &Key::Spelling(term, text), &[seen.windows, seen.patients, 0])?;
        }
        write_sum(out, &Key::All, &[tally.window_count, tally.patient_count, 0])?;
        write_sum(out, &Key::Census, &census)
    }

    /// Takes the sums of `tally`, and applies the privacy rules.
    pub fn harvest(&self, input: impl Read) -> Result<Harvest> {
        let (dictionary, policy) = (Dictionary::new(&self.kbs), self.settings.0.policy);
        let (lexicon, mut counts, mut edges, mut totals) =
            (self.lexicon(&dictionary), Counts::default(), Vec::new(), None);
        let terms = dictionary.len() + lexicon.candidates.len();
        (counts.mentions, counts.tally.terms) = (vec![0; terms], vec![Seen::default(); terms]);
        read_sums(input, |key, numbers: [u64; 3]| {
            let [windows, patients, mentions] = numbers.map(|number| u32::try_from(number).unwrap_or(u32::MAX));
            match key {
                Key::Edge(a, b) => edges.extend((patients >= policy.edge_floor).then_some((a, b, windows as f32))),
                Key::Term(term) if (term as usize) < terms => {
                    (counts.tally.terms[term as usize], counts.mentions[term as usize]) =
                        (Seen::new(windows, patients), mentions);
                }
                Key::Spelling(term, text) if (term as usize) < terms => {
                    counts.spellings.push((term, text));
                    counts.tally.spellings.push(Seen::new(windows, patients));
                }
                Key::All => (counts.tally.window_count, counts.tally.patient_count) = (windows, patients),
                Key::Census => totals = Some(numbers.map(|number| number as usize)),
                Key::Term(_) | Key::Spelling(..) => {}
            }
        })?;
        let [documents, unread, counted] = totals.context("there is no text to read")?;
        ensure!(
            counted == documents,
            "{documents} documents were read, but {counted} were counted; nothing was written"
        );
        Harvest::new(&lexicon, &counts, policy, Census { documents, unread }, true, |kept| {
            let places: FxHashMap<u32, u32> = kept.iter().copied().zip(0..).collect();
            let placed =
                edges.into_iter().filter_map(|(a, b, count)| Some((*places.get(&a)?, *places.get(&b)?, count)));
            let mut edges: Vec<_> = placed.map(|(a, b, count)| (a.max(b), a.min(b), count)).collect();
            edges.par_sort_unstable_by_key(|&(a, b, _)| (a, b));
            Ok(edges)
        })
    }
}

fn write_item(out: &mut impl Write, key: u64, item: &Item) -> Result<()> {
    Ok(writeln!(out, "{key}\t{}", serde_json::to_string(item)?)?)
}

/// Returns the numbers of [`Key::Census`].
fn read_items(input: impl Read, visit: &mut dyn FnMut(Document) -> Result<()>) -> Result<[u64; 3]> {
    let [mut documents, mut unread, mut counted] = [0; 3];
    for line in BufReader::with_capacity(1 << 18, input).lines() {
        match serde_json::from_str(&line?).context("a line is not one of the stage `read`")? {
            Item::Document(document) => visit(document).map(|()| counted += 1)?,
            Item::End(census) => {
                (documents, unread) = (documents + census.documents as u64, unread + census.unread as u64)
            }
        }
    }
    Ok([documents, unread, counted])
}

fn write_sum(out: &mut impl Write, key: &impl Serialize, numbers: &[impl Copy + Into<u64>]) -> Result<()> {
    serde_json::to_writer(&mut *out, key)?;
    for &number in numbers {
        out.write_all(b"\t")?;
        out.write_all(number.into().format_into(&mut NumBuffer::new()).as_bytes())?;
    }
    Ok(out.write_all(b"\n")?)
}

/// The sums end with an empty line, so that a driver that fails halfway leaves no graph.
fn read_sums<K: DeserializeOwned, const N: usize>(input: impl Read, mut visit: impl FnMut(K, [u64; N])) -> Result<()> {
    for line in BufReader::with_capacity(1 << 18, input).lines() {
        let line = line?;
        let Some((key, numbers)) = line.split_once('\t') else {
            ensure!(line.is_empty(), "the sums stop in the middle of a line");
            return Ok(());
        };
        let numbers = numbers.split('\t').map(str::parse).collect::<Result<Vec<u64>, _>>()?;
        visit(serde_json::from_str(key)?, numbers.try_into().ok().context("a line has the wrong number of sums")?);
    }
    bail!("the sums stop before their end; nothing was written")
}
