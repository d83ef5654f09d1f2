//! Feeds bytes to the reader that `READER` names. A reader may refuse them, but never panic, hang or fill the memory.

#![no_main]
#![allow(dead_code, unused_imports, reason = "most of each module is no reader")]

#[path = "../../src/corpus/mod.rs"]
mod corpus;
#[path = "../../src/graph/mod.rs"]
mod graph;
#[path = "../../src/io/mod.rs"]
mod io;
#[path = "../../src/kb/mod.rs"]
mod kb;
#[path = "../../src/text/mod.rs"]
mod text;

#[path = "../../src/curate"]
mod curate {
    mod checks;
    mod database;
    mod decision;
    mod ledger;
    mod sheet;
    mod store;

    pub use {checks::*, decision::*, ledger::*, sheet::*, store::*};
}

#[path = "../../src/math"]
mod math {
    mod vectors;

    pub use vectors::*;
}

#[path = "../../src/rank"]
mod rank {
    mod acronym;

    pub use acronym::fit as abbreviation_fit;
}

use std::path::PathBuf;
use std::sync::LazyLock;

use io::Silent;

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("READER").expect("READER names a folder of seeds/"));
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().keep());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (kind, extension) = READER.split_once('.').unwrap();
    let path = FOLDER.join(format!("input.{extension}"));
    std::fs::write(&path, bytes).unwrap();
    match kind {
        "graph" => {
            _ = graph::read_list(&path);
            _ = graph::read(&graph::Files { edges: path, terms: None, names: None, counts: None }, &Silent);
        }
        "kb" => _ = kb::Kb::read_all(&[path], &Default::default(), &Silent),
        "decisions" => _ = curate::read_requests(&path),
        "corpus" => {
            let corpus = corpus::Corpus::new(&[path], &Default::default()).unwrap().with_dates(true);
            _ = corpus.read(&Silent, &mut |document| {
                let mut spans =
                    document.gold.iter().map(|gold| &gold.bytes).chain(document.tree.iter().map(|word| &word.bytes));
                assert!(spans.all(|span| document.text.get(span.clone()).is_some()));
                assert!(document.tree.iter().all(|word| word.head < document.tree.len()));
                Ok(())
            });
        }
        _ => prose(&String::from_utf8_lossy(bytes)),
    }
});

fn prose(prose: &str) {
    let tokens = text::tokenise(prose);
    assert!(tokens.iter().all(|token| !token.text(prose).is_empty()));
    assert!(text::sentences(prose, &tokens).iter().all(|sentence| !tokens[sentence.clone()].is_empty()));
    assert!(!text::clip(prose, 20).contains(char::is_control));
    let (a, b) = prose.split_once('\n').unwrap_or_default();
    let [a, b] = [a, b].map(text::plain);
    assert!((0.0..=1.0).contains(&text::likeness(&a, &b)) && (0.0..=1.0).contains(&rank::abbreviation_fit(&a, &b)));
    text::Variant::of(&a, &b);
    text::misspell(&a, &mut fastrand::Rng::with_seed(0));
}
