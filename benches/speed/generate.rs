//! Large inputs with real names. Their counts are made up, so they measure speed and never quality.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use rustc_hash::FxHashSet;
use surfcon::io::Silent;
use surfcon::kb;
use surfcon::text::fold;

const QUALIFIERS: [&str; 16] = [
    "",
    "acute ",
    "chronic ",
    "severe ",
    "mild ",
    "oral ",
    "recurrent ",
    "familial ",
    "serum ",
    "topical ",
    "primary ",
    "secondary ",
    "infantile ",
    "systemic ",
    "atypical ",
    "suspected ",
];
/// The terms of one topic. Half of a term's edges stay within it.
const TOPIC: usize = 1000;

/// `count` distinct names with their concepts' numbers. Once the real ones run out, they come again with a qualifier.
fn names(vocabularies: &Path, count: usize, random: &mut Rng) -> Result<Vec<(usize, String)>> {
    let mut concepts = Vec::new();
    for file in ["mesh", "mondo", "doid", "mesh-supplementary"] {
        let mut read = kb::read(&vocabularies.join(format!("{file}.tsv.gz")), &Default::default(), &Silent)?.concepts;
        random.shuffle(&mut read);
        concepts.extend(read);
    }
    let qualified =
        QUALIFIERS.iter().flat_map(|qualifier| concepts.iter().map(move |concept| (qualifier, concept))).enumerate();
    let all = qualified.flat_map(|(number, (qualifier, concept))| {
        concept.names.iter().map(move |(name, _)| (number, format!("{qualifier}{name}")))
    });
    let mut seen = FxHashSet::default();
    Ok(all
        .filter(|(_, name)| name.len() < 200 && !name.contains(['"', '|']) && seen.insert(fold(name)))
        .take(count)
        .collect())
}

/// Each term meets commoner ones with a chance that falls as a power of their rank, so degrees follow a power law.
pub fn graph(vocabularies: &Path, terms: usize, edges: usize, folder: &Path) -> Result<()> {
    let random = &mut Rng::with_seed(0);
    let (mut names, topics) = (names(vocabularies, terms, random)?, terms / TOPIC);
    names.chunks_mut(TOPIC).for_each(|topic| random.shuffle(topic));
    fs::create_dir_all(folder)?;
    let create = |name| File::create(folder.join(name)).map(BufWriter::new);
    let (mut term_list, mut edge_list) = (create("terms.tsv")?, create("edges.tsv")?);
    writeln!(term_list, "id\tterm\tcount")?;
    writeln!(edge_list, "a\tb\tcount")?;
    let (mut left, mut met) = (edges, FxHashSet::default());
    for a in 0..topics * TOPIC {
        writeln!(term_list, "{a}\t{}\t{}", names[a % topics * TOPIC + a / topics].1, 1000 + 10 * terms / (a + 1))?;
        let wanted = left.div_ceil(terms - a).min(a / 2);
        while met.len() < wanted {
            let b = (a as f64 * random.f64().powi(3)) as usize;
            let b = if random.bool() { b } else { b - b % topics + a % topics };
            if b < a && met.insert(b) {
                let most = if b % topics == a % topics { 200.0 } else { 10.0 };
                writeln!(edge_list, "{a}\t{b}\t{}", 2 + (most * random.f32().powi(4)) as u32)?;
            }
        }
        left -= met.len();
        met.clear();
    }
    Ok(term_list.flush().and_then(|()| edge_list.flush())?)
}

/// Every row is English, unsuppressed and another name, which is more work than any real release.
pub fn rrf(vocabularies: &Path, rows: usize, file: &Path) -> Result<()> {
    let (mut out, mut last) = (BufWriter::new(File::create(file)?), None);
    for (row, (concept, name)) in names(vocabularies, rows, &mut Rng::with_seed(0))?.into_iter().enumerate() {
        let status = if last.replace(concept) == Some(concept) { "S" } else { "P" };
        writeln!(
            out,
            "C{concept:07}|ENG|{status}|L{row:07}|PF|S{row:07}|Y|A{row:08}||M{concept:07}|D{concept:06}|MSH|ET|D{concept:06}|{name}|0|N||"
        )?;
    }
    Ok(out.flush()?)
}
