use std::fs;
use std::path::{Path, PathBuf};

use surfcon::io::{ArrayWriter, Silent};
use surfcon::math::dot;
use surfcon::model::{Device, Group, Lessons, Pretrained};
use surfcon::project::locate_encoder;

use crate::support::{Desk, EDGES, KB, adapter};

/// A tiny BERT with random weights, in SapBERT's layout: a plain vocabulary and no pooling file.
fn tiny_bert(desk: &Desk) -> PathBuf {
    const WIDTH: usize = 16;
    let letters = ('a'..='z').flat_map(|letter| [letter.to_string(), format!("##{letter}")]);
    let tokens: Vec<String> =
        ["[PAD]", "[UNK]", "[CLS]", "[SEP]"].map(str::to_owned).into_iter().chain(letters).collect();
    let (mut arrays, mut random) = (ArrayWriter::default(), fastrand::Rng::with_seed(0));
    let mut put = |name: String, shape: &[usize], mean: f32| {
        arrays.put(
            &format!("bert.{name}"),
            shape.to_vec(),
            (0..shape.iter().product()).map(|_| mean + random.f32() - 0.5).collect(),
        );
    };
    for (table, rows) in [("word", tokens.len()), ("position", 40), ("token_type", 2)] {
        put(format!("embeddings.{table}_embeddings.weight"), &[rows, WIDTH], 0.0);
    }
    for layer in [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "intermediate.dense",
        "output.dense",
    ] {
        put(format!("encoder.layer.0.{layer}.weight"), &[WIDTH, WIDTH], 0.0);
        put(format!("encoder.layer.0.{layer}.bias"), &[WIDTH], 0.0);
    }
    for norm in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
        put(format!("{norm}.LayerNorm.gamma"), &[WIDTH], 1.0);
        put(format!("{norm}.LayerNorm.beta"), &[WIDTH], 0.0);
    }
    fs::create_dir(desk.path("bert")).unwrap();
    desk.write("bert/model.safetensors", arrays.into_bytes().unwrap());
    desk.write("bert/vocab.txt", tokens.join("\n"));
    desk.write(
        "bert/config.json",
        r#"{"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2, "hidden_act": "gelu"}"#,
    );
    desk.path("bert")
}

/// The transformer's own unit vector of each text.
fn own_vectors(model: &Pretrained, texts: &[impl AsRef<str> + Sync]) -> Vec<Vec<f32>> {
    model
        .encode(texts)
        .unwrap()
        .iter()
        .map(|row| row[row.len() / 2..].iter().map(|value| value * 2f32.sqrt()).collect())
        .collect()
}

#[test]
fn a_project_keeps_its_encoder() {
    let desk = Desk::new();
    let folder = tiny_bert(&desk);
    desk.write("edges.tsv", EDGES);
    desk.write("kb.tsv", KB);
    assert!(desk.error("build -p p --kb kb.tsv --encoder nowhere").contains("neither a folder nor a hub name"));
    desk.ok("build -p p --graph edges.tsv --kb kb.tsv --encoder bert");
    fs::remove_dir_all(folder).unwrap();
    let shares = desk.rows("explain -p p fevers fever");
    assert!(shares.iter().any(|row| row[1] == "pretrained" && row[3].parse::<f32>().unwrap() > 0.0), "{shares:?}");
}

#[test]
fn a_gpu_fine_tunes_the_transformer_and_the_cpu_does_not() {
    let Some(gpu) = adapter("a_gpu_fine_tunes_the_transformer_and_the_cpu_does_not") else { return };
    let desk = Desk::new();
    let (folder, mut random) = (tiny_bert(&desk), fastrand::Rng::with_seed(0));
    let words: Vec<String> = (0..2000).map(|_| (0..3).map(|_| random.lowercase()).collect()).collect();
    let texts: Vec<String> = words.iter().flat_map(|word| [word.clone(), format!("x {word}")]).collect();
    let groups =
        (0..words.len() as u32).map(|at| Group { names: vec![2 * at, 2 * at + 1], source: 0, weight: 1.0 }).collect();
    let lessons = Lessons { texts: &texts, groups };
    // How much nearer a word is to its synonym than to the next word's.
    let margin = |model: &Pretrained| {
        own_vectors(model, &texts[..400])
            .chunks(4)
            .map(|four| dot(&four[0], &four[1]) - dot(&four[0], &four[3]))
            .sum::<f32>()
    };
    let gains = [Device::cpu(), gpu].map(|device| {
        let mut model = Pretrained::read(&folder, &device).unwrap();
        let before = margin(&model);
        model.adapt(&lessons, &mut random, &Silent).unwrap();
        (before, margin(&model) - before)
    });
    assert!((gains[0].0 - gains[1].0).abs() < 1e-2 && gains[0].1 == 0.0 && gains[1].1 > 0.0, "{gains:?}");
}

/// Every 64th number of the unit vectors that ONNX Runtime gives, with mean and with first-token pooling.
const REFERENCE: [(&str, [[f32; 6]; 2]); 3] = [
    (
        "vitamin c",
        [
            [-0.08053, 0.03658, -0.04466, -0.03352, -0.04328, 0.03491],
            [-0.04162, 0.0147, -0.00633, 0.00512, -0.05614, 0.02954],
        ],
    ),
    (
        "Ménière disease, type 2",
        [
            [0.09301, 0.01946, -0.07344, 0.00278, -0.0378, 0.00783],
            [0.08988, 0.00774, -0.09919, 0.01949, -0.02414, -0.00639],
        ],
    ),
    (
        "mi",
        [
            [-0.03137, -0.03227, 0.05744, 0.03476, 0.01568, -0.0108],
            [-0.03159, -0.02448, 0.02788, 0.00888, 0.0087, -0.05057],
        ],
    ),
];

#[test]
#[ignore = "downloads all-MiniLM-L6-v2"]
fn minilm_gives_its_reference_vectors() {
    let check = |folder: &Path, pooling: usize| {
        let vectors = own_vectors(&Pretrained::read(folder, &Device::cpu()).unwrap(), &REFERENCE.map(|(text, _)| text));
        for (vector, (text, wanted)) in vectors.iter().zip(REFERENCE) {
            assert!(
                vector.len() == 384
                    && vector.iter().step_by(64).zip(wanted[pooling]).all(|(a, b)| (a - b).abs() < 1e-4),
                "{text}"
            );
        }
    };
    let folder = locate_encoder("sentence-transformers/all-MiniLM-L6-v2", &Silent).unwrap();
    check(&folder, 0);
    // With only the files that SapBERT has, the vocabulary makes the tokeniser and the first token the vector.
    let desk = Desk::new();
    for file in ["config.json", "model.safetensors", "vocab.txt", "tokenizer_config.json"] {
        fs::copy(folder.join(file), desk.path(file)).unwrap();
    }
    check(desk.root(), 1);
}
