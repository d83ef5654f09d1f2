use surfcon::eval::{self, Case};
use surfcon::io::Silent;
use surfcon::model::Device;
use surfcon::project::{Project, Suggestion};

use crate::support::{DEMO, Desk, adapter};

const QUERIES: [&str; 6] = ["vitamin c", "viatmin c", "AKI", "shortness of breath", "hart attack", "x"];

fn suggest(query: &str, top: usize) -> Vec<Suggestion> {
    DEMO.suggest(&[query], top).unwrap().remove(0)
}

fn score(query: &str, candidate: &str) -> f32 {
    DEMO.explain(query, candidate).unwrap().scores.score
}

fn assert_same(a: &Suggestion, b: surfcon::model::Scores, tolerance: f32) {
    let gaps = [a.scores.score - b.score, a.scores.surface - b.surface, a.scores.context - b.context];
    assert!(gaps.iter().all(|gap| gap.abs() < tolerance), "{a:?} is not {b:?}");
}

#[test]
fn the_demo_finds_ascorbic_acid() {
    for query in ["vitamin c", "viatmin c"] {
        assert!(suggest(query, 5).iter().any(|found| found.term == "ascorbic acid"), "{query}");
    }
    let links = DEMO.link(&["viatmin c", "purple toes"], 1).unwrap();
    assert!(links[0][0].concept.id == "MESH:D001205" && links[0][0].scores.score > 0.5, "{links:?}");
    assert!(links[1][0].scores.score < 0.2, "{links:?}");
}

#[test]
fn near_misses_score_low_and_under_true_synonyms() {
    for (query, miss, synonym) in [
        ("type 1 diabetes", "type 2 diabetes", "type i diabetes"),
        ("hepatitis b", "hepatitis c", "hepatitis b infection"),
        ("left ventricular hypertrophy", "right ventricular hypertrophy", "hypertrophy of the left ventricle"),
        ("hyperglycemia", "hypoglycemia", "hyperglycaemia"),
        ("hypertension", "hypotension", "high blood pressure"),
        ("hemostatic", "homeostasis", "haemostatic"),
    ] {
        assert!(
            score(query, miss) < 0.5 && score(miss, query) < 0.5 && score(query, miss) < score(query, synonym),
            "{query}"
        );
    }
}

#[test]
fn explain_equals_suggest_and_its_shares_add_up() {
    for query in QUERIES {
        for found in suggest(query, 40).iter().step_by(8) {
            let why = DEMO.explain(query, &found.term).unwrap();
            assert_same(found, why.scores, 1e-4);
            assert!(
                (why.typical_sum + why.shares.iter().map(|share| share.share).sum::<f32>() - why.scores.sum()).abs()
                    < 1e-4
            );
            for contexts in [&why.query_contexts, &why.candidate_contexts] {
                assert!(
                    contexts.len() == 20
                        && (contexts.iter().map(|context| context.attention).sum::<f32>() - 1.0).abs() < 1e-4
                );
            }
        }
    }
}

#[test]
fn shares_are_in_plain_words() {
    let readings =
        |a, b| DEMO.explain(a, b).unwrap().shares.into_iter().map(|share| share.reading).collect::<Vec<_>>().join("; ");
    let abbreviation = readings("aki", "acute kidney injury");
    assert!(abbreviation.contains("initials match") && abbreviation.contains("x above chance"), "{abbreviation}");
    assert!(readings("type 1 diabetes", "type 2 diabetes").contains("numbers or letters differ"));
}

#[test]
fn a_score_ignores_the_rest_of_the_batch() {
    let batch: Vec<&str> = QUERIES.into_iter().chain(DEMO.ranker.terms.texts().iter().step_by(200)).collect();
    for (query, among_others) in QUERIES.iter().zip(DEMO.suggest(&batch, 20).unwrap()) {
        for (alone, other) in suggest(query, 20).iter().zip(among_others) {
            assert_same(alone, other.scores, 1e-4);
        }
    }
}

#[test]
fn a_score_ignores_whether_the_candidate_is_in_the_kb() {
    let mut without_kb = Project::demo().unwrap();
    assert!(suggest("vitamin c", 20).iter().any(|found| !without_kb.kb.spelled(&found.term).is_empty()));
    without_kb.kb = surfcon::kb::Kb::new(&Default::default());
    assert_eq!(
        without_kb.engine(&Device::cpu()).unwrap().suggest(&QUERIES, 20).unwrap(),
        DEMO.suggest(&QUERIES, 20).unwrap()
    );
}

#[test]
fn attention_points_at_what_the_score_rests_on() {
    let project = Project::demo().unwrap();
    let cases = eval::cases(
        &Vec::from_iter((0..project.kb.len() as u32).map(|concept| project.kb.to_concept(concept))),
        &project.terms,
    );
    let cases: Vec<Case> = cases.into_iter().filter(|case| !case.synonyms.is_empty()).step_by(300).collect();
    let check = eval::evaluate(&DEMO.ranker, &cases, &Silent).unwrap().attention;
    assert!(check.random > 0.0 && check.most_attended >= 2.0 * check.random, "{check:?}");
}

#[test]
fn cpu_and_wgpu_give_equal_scores() {
    let Some(device) = adapter("cpu_and_wgpu_give_equal_scores") else { return };
    let folder = Desk::with_project();
    for project in [Project::demo().unwrap(), Project::open(&folder.path("p")).unwrap()] {
        let (cpu, gpu) = (project.engine(&Device::cpu()).unwrap(), project.engine(&device).unwrap());
        for (query, found) in QUERIES.iter().zip(gpu.suggest(&QUERIES, 5).unwrap()) {
            assert_eq!(found.len(), 5);
            found.iter().for_each(|found| assert_same(found, cpu.explain(query, &found.term).unwrap().scores, 1e-3));
        }
    }
}

/// Made-up concepts, each with a name, a plural and a name with a harmless word added. Names of one
/// concept share their neighbours. Returns the names that the KB lacks, as gold.
fn made_up_world(desk: &Desk, concepts: usize) {
    let mut random = fastrand::Rng::with_seed(3);
    let mut word = || {
        (0..4)
            .flat_map(|_| [random.choice(*b"bdfgklmnprtv"), random.choice(*b"aeiou")])
            .flatten()
            .map(char::from)
            .collect::<String>()
    };
    let (stems, mut edges, mut kb, mut gold) =
        (Vec::from_iter((0..concepts).map(|_| word())), String::new(), String::new(), String::new());
    for (concept, stem) in stems.iter().enumerate() {
        for name in [stem.clone(), format!("{stem}s"), format!("{stem} disorder")] {
            *(if concept < concepts * 12 / 13 { &mut kb } else { &mut gold }) += &format!("W:{concept}\t{name}\n");
            edges.extend((1..5).map(|step| format!("{name}\t{}\t{step}\n", stems[(concept + step * 7) % stems.len()])));
        }
        kb += &format!("V:{concept}\t{stem} virus\n");
        edges += &format!("{stem} virus\t{stem}\t2\n");
    }
    for (file, content) in [("edges", edges), ("kb", kb), ("gold", gold)] {
        desk.write(file, content);
    }
}

fn map_of(rows: &[Vec<String>]) -> f32 {
    rows.iter().find(|row| row[..3] == ["all", "inv", "all"]).unwrap()[4].parse().unwrap()
}

#[test]
fn training_from_scratch_learns_reports_and_repeats_with_its_seed() {
    let desk = Desk::new();
    made_up_world(&desk, 260);
    let build = |project: &str, threads: &str| {
        let arguments =
            format!("build -p {project} --graph edges --kb kb --from-scratch --contexts 10 --device cpu --format tsv");
        let report = desk.command(&arguments).env("RAYON_NUM_THREADS", threads).output().unwrap().stdout;
        assert!(map_of(&crate::support::parse_tsv(&String::from_utf8(report).unwrap())) > 0.9);
        Project::open(&desk.path(project)).unwrap().manifest.files
    };
    assert_eq!(build("p", "2"), build("q", "5"));
    assert!(map_of(&desk.rows("eval -p p --gold gold")) > 0.9);
}

#[test]
fn training_on_wgpu_learns_what_the_cpu_does() {
    let Some(gpu) = adapter("training_on_wgpu_learns_what_the_cpu_does") else { return };
    let desk = Desk::new();
    made_up_world(&desk, 15);
    let stem = desk.read("kb").split_whitespace().nth(1).unwrap().to_owned();
    let [on_cpu, on_gpu] = ["cpu", "gpu"].map(|device| {
        desk.ok(&format!("build -p {device} --graph edges --kb kb --contexts 4 --device {device}"));
        let rows = desk.rows(&format!("explain -p {device} {stem} {stem}s")).into_iter();
        let predicted = rows.filter(|row| row[2] == "probability").map(|row| row[3].parse::<f32>().unwrap());
        let mut predicted: Vec<_> = predicted.collect();
        predicted.sort_by(f32::total_cmp);
        predicted
    });
    assert_eq!(Project::open(&desk.path("gpu")).unwrap().manifest.trained_on, gpu.name());
    // Untrained, each of the 60 terms would be about as likely as any other.
    assert!(on_gpu.len() == 8 && on_gpu[7] > 0.2, "{on_gpu:?}");
    assert!(on_cpu.iter().zip(&on_gpu).all(|(a, b)| (a - b).abs() < 0.02), "{on_cpu:?} {on_gpu:?}");
}
