//! Builds a project. Everything new goes into a folder of its own, so the earlier build stays whole until the last rename.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::files::{self, Mapped};
use super::inputs::{self, BuildOptions, Counted, Earlier};
use super::manifest::{self, Manifest, Recipe, Start};
use super::{demo, examples, hub, lessons};
use crate::curate::queue::Shortlist;
use crate::curate::{Ledger, Store};
use crate::io::Progress;
use crate::math::Effort;
use crate::model::{Device, Pretrained};
use crate::rank::{LinkIndex, Linker, Models, Observed};
use crate::train::{self, Material};

const LOCK: &str = "build.lock";

/// Builds or rebuilds the project in `folder`. Returns `None` where it was already up to date.
pub fn build(
    folder: &Path,
    options: &BuildOptions,
    device: &Device,
    progress: &dyn Progress,
) -> Result<Option<Manifest>> {
    let is_ours = |entry: std::io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| entry.file_name() == LOCK || entry.file_name() == files::DECISIONS)
    };
    let is_free = !folder.exists()
        || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none())
        || folder.read_dir().is_ok_and(|mut entries| entries.any(is_ours));
    let is_project = folder.join(manifest::FILE).exists();
    ensure!(
        is_project || is_free,
        "{} is neither a project nor an empty folder; name a new folder with -p",
        folder.display()
    );
    // A new project's folder is made only once its inputs have been read.
    let held = is_project.then(|| lock(folder)).transpose()?;
    let earlier = is_project.then(|| Manifest::read(folder)).transpose()?;
    let earlier = earlier.as_ref().map(|manifest| Earlier { folder, manifest });

    let mut recipe = options.recipe(earlier.map(|earlier| &earlier.manifest.recipe), progress)?;
    let path = folder.join(files::DECISIONS);
    let store = path.exists().then(|| Store::open(&path)).transpose()?;
    let log = store.as_ref().map(Store::read).transpose()?.unwrap_or_default();
    recipe.decisions = xxh3_64(log.iter().map(|decision| decision.id.as_str()).collect::<String>().as_bytes());
    let is_whole = |earlier: Earlier| {
        earlier
            .manifest
            .files
            .keys()
            .all(|part| Mapped::open(folder, earlier.manifest, part).and_then(|part| part.verify()).is_ok())
    };
    if !options.reads_stream() && earlier.is_some_and(|earlier| earlier.manifest.recipe == recipe && is_whole(earlier))
    {
        return Ok(None);
    }
    let start = start(&recipe)?;
    let lacks_encoder = recipe.encoder.is_none() && start.as_ref().is_some_and(|start| start.pretrained.is_some());
    ensure!(!lacks_encoder, "the project to start from relies on a pretrained encoder; give --encoder too");
    let encoder = recipe.encoder.as_ref().map(|name| hub::locate(name, progress)).transpose()?;
    let pretrained = encoder.map(|folder| Pretrained::read(&folder, &Device::cpu())).transpose()?;

    let snapshots = inputs::kbs(options, &recipe, earlier, progress)?;
    let Counted { graph, summary, extractor, evidence, is_kept } =
        inputs::graph(options, &recipe, &snapshots, earlier, progress)?;
    ensure!(
        !graph.terms.is_empty() || snapshots.iter().any(|kb| !kb.is_empty()),
        "every concept of the KB is obsolete, and there is no graph to learn from"
    );
    let ledger = store.map(|store| Ledger::new(store, snapshots[0].clone(), graph.terms.clone(), "")).transpose()?;

    let _lock = held.map_or_else(|| lock(folder), Ok)?;
    let same_features = |earlier: &Earlier| {
        is_kept && (earlier.manifest.recipe.seed, earlier.manifest.recipe.budget) == (recipe.seed, recipe.budget)
    };
    let observed = earlier.filter(same_features).and_then(|earlier| earlier.part(files::OBSERVED));
    let observed = observed.unwrap_or_else(|| {
        Observed::new(&graph, recipe.budget.neighbours, recipe.budget.top_level, recipe.seed, progress)
    });
    let Recipe { contexts, budget, seed, .. } = recipe;
    let mut kbs: Vec<_> =
        snapshots.iter().map(|kb| lessons::concepts(kb, &graph.terms, budget.kb_names, seed, progress)).collect();
    let rejected = ledger.map(|ledger| lessons::add_decisions(&ledger, &mut kbs[0])).unwrap_or_default();
    let train_on = |device: &Device| {
        let (observed, pretrained) = (observed.clone(), pretrained.as_ref().map(|model| model.on(device)));
        let material = Material {
            graph: &graph,
            observed,
            kbs: &kbs,
            rejected: &rejected,
            start: start.as_ref(),
            pretrained,
            contexts,
            budget,
            seed,
        };
        let (ranker, report) = train::train(material, device, progress)?;
        Ok((ranker.on(&Device::cpu()), report, device.clone()))
    };
    let (ranker, report, device) = device.attempt(|| train_on(device)).unwrap_or_else(|failure| {
        progress.note(&failure);
        train_on(&Device::cpu())
    })?;
    drop(kbs);

    progress.start("KB index", 0);
    ranker.index.vectors.prepare(Effort::Glance);
    let linker = Linker { kb: snapshots[0].clone(), index: LinkIndex::new(&snapshots[0], &ranker.models.encoder)? };
    let shortlist = Shortlist::new(&graph.terms.to_vec(), &snapshots[0], &linker, &ranker, progress)?;

    progress.start("saving", 0);
    let mut manifest = Manifest::new(uuid::Uuid::new_v4().to_string(), device.name(), recipe, graph.edge_count());
    (manifest.report, manifest.examples) = (report, examples::choose(&ranker, &snapshots[0])?);
    let draft = files::build_folder(folder, &manifest);
    let save = || -> Result<()> {
        fs::create_dir_all(&draft).with_context(|| format!("cannot write in {}", folder.display()))?;
        for (place, kb) in snapshots.iter().enumerate() {
            files::write(folder, &mut manifest, &files::kb(place), kb)?;
        }
        manifest.counted = summary;
        extractor.iter().try_for_each(|extractor| files::write(folder, &mut manifest, files::EXTRACTOR, extractor))?;
        evidence.iter().try_for_each(|evidence| files::write(folder, &mut manifest, files::EVIDENCE, evidence))?;
        files::write(folder, &mut manifest, files::GRAPH, &graph)?;
        files::write(folder, &mut manifest, files::TERMS, &ranker.terms)?;
        files::write(folder, &mut manifest, files::OBSERVED, &ranker.observed)?;
        files::write(folder, &mut manifest, files::MODELS, &ranker.models)?;
        files::write(folder, &mut manifest, files::ASSOCIATIONS, &ranker.associations)?;
        files::write(folder, &mut manifest, files::INDEX, &ranker.index)?;
        files::write(folder, &mut manifest, files::LINK_INDEX, &linker.index)?;
        files::write(folder, &mut manifest, files::SHORTLIST, &shortlist)?;
        manifest.write(folder)
    };
    let saved = save();
    // This also frees the room that a failed build took, which matters most when the disk is full.
    match Manifest::read(folder) {
        Ok(current) => remove_other_builds(folder, &current),
        Err(_) => _ = fs::remove_dir_all(draft),
    }
    saved.map(|()| Some(manifest))
}

/// Held until it is dropped or the process ends.
fn lock(folder: &Path) -> Result<File> {
    let file = fs::create_dir_all(folder)
        .and_then(|()| File::create(folder.join(LOCK)))
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    file.try_lock().with_context(|| format!("another build of {} is running", folder.display()))?;
    Ok(file)
}

/// Failing here is harmless: the next build tries again.
fn remove_other_builds(folder: &Path, manifest: &Manifest) {
    for entry in folder.join(files::BUILDS).read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(|name| name != manifest.build && uuid::Uuid::try_parse(name).is_ok())
        {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn start(recipe: &Recipe) -> Result<Option<Models>> {
    match &recipe.start {
        Start::Scratch => Ok(None),
        Start::Embedded => demo::part(files::MODELS).map(Some),
        Start::Project(folder) => files::read(folder, &Manifest::read(folder)?, files::MODELS).map(Some),
    }
}
