//! KBs and graphs in each format that curators have.

use std::path::Path;

use surfcon::graph::{self, Files};
use surfcon::io::Silent;
use surfcon::kb::{self, Kb, Scope, Selection, Terminology};
use surfcon::project::{BuildOptions, Project};
use surfcon::train::Budget;

use crate::support::{Desk, shared_data};

fn read(path: &Path) -> Terminology {
    kb::read(path, &Selection::default(), &Silent).unwrap()
}

/// Each concept as `id: label, synonyms`, with its synonyms in order and any scope but exact.
fn names(read: &Terminology) -> Vec<String> {
    let kb = Kb::new(read);
    let concept = |concept| {
        let name =
            |name| kb.name(name).to_owned() + if kb.scope(name) == Scope::Exact { "" } else { kb.scope(name).as_str() };
        let mut names: Vec<_> = kb.names_of(concept).map(name).collect();
        names[1..].sort();
        format!("{}: {}", kb.id(concept), names.join(", "))
    };
    let mut all: Vec<_> = (0..kb.len() as u32).map(concept).collect();
    all.sort();
    all
}

fn rrf(id: &str, language: &str, status: &str, source: &str, name: &str, suppressed: &str) -> String {
    format!("{id}|{language}|{status}|L1|PF|S1|Y|A1||||{source}|PT|1|{name}|0|{suppressed}||\n")
}

const TURTLE: &str = r#"@prefix obo: <http://purl.obolibrary.org/obo/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix dct: <http://purl.org/dc/terms/> .
obo:X_0 a skos:ConceptScheme ; skos:prefLabel "Signs" .
obo:X_1 a skos:Concept ; skos:prefLabel "Fièvre"@fr, "Fever"@en ; skos:altLabel "pyrexia", "Fieber"@de ; skos:hiddenLabel "\"hot\", 2"@en-GB ;
    skos:definition "Too warm." ; skos:narrower obo:X_2 .
obo:X_2 skos:prefLabel "Ménière’s fever" .
obo:X_3 a skos:Concept ; skos:prefLabel "Ague" ; owl:deprecated true ; dct:isReplacedBy obo:X_1 ."#;

const RDF_XML: &str = r#"<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [<!ENTITY obo "http://purl.obolibrary.org/obo/">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#"
  xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns:obo="http://purl.obolibrary.org/obo/" xmlns:o="http://www.geneontology.org/formats/oboInOwl#">
<owl:AnnotationProperty rdf:about="&obo;x#layperson"><rdfs:label>lay</rdfs:label>
  <rdfs:subPropertyOf rdf:resource="http://www.geneontology.org/formats/oboInOwl#SynonymTypeProperty"/></owl:AnnotationProperty>
<owl:Class rdf:about="&obo;X_1"><o:hasExactSynonym>pyrexia</o:hasExactSynonym><rdfs:label>Fever</rdfs:label>
  <o:hasExactSynonym>"hot", 2</o:hasExactSynonym><obo:IAO_0000115>Too warm.</obo:IAO_0000115></owl:Class>
<owl:Class rdf:about="&obo;X_2"><rdfs:label>Ménière’s fever</rdfs:label><rdfs:subClassOf rdf:resource="&obo;X_1"/>
  <rdfs:subClassOf><owl:Restriction/></rdfs:subClassOf></owl:Class>
<owl:Class rdf:about="&obo;X_3"><rdfs:label>Ague</rdfs:label><owl:deprecated>true</owl:deprecated><obo:IAO_0100001 rdf:resource="&obo;X_1"/></owl:Class>
</rdf:RDF>"#;

const OBO_GRAPHS: &str = r#"{"graphs": [{"nodes": [
{"id": "http://purl.obolibrary.org/obo/X_1", "lbl": "Fever", "type": "CLASS", "meta": {"definition": {"val": "Too warm."}, "synonyms": [
  {"pred": "hasExactSynonym", "val": "pyrexia", "synonymType": "http://purl.obolibrary.org/obo/x#layperson"}, {"pred": "hasExactSynonym", "val": "\"hot\", 2"}]}},
{"id": "X:2", "lbl": "Ménière’s fever"}, {"id": "X:9", "lbl": "part of", "type": "PROPERTY"},
{"id": "X:3", "lbl": "Ague", "meta": {"deprecated": true, "basicPropertyValues": [{"pred": "http://purl.obolibrary.org/obo/IAO_0100001", "val": "X:1"}]}}],
"edges": [{"sub": "X:2", "pred": "is_a", "obj": "http://purl.obolibrary.org/obo/X_1"}]}]}"#;

const FHIR: &str = r#"{"resourceType": "CodeSystem", "concept": [
{"code": "X:1", "display": "Fever", "definition": "Too warm.", "concept": [{"code": "X:2", "display": "Ménière’s fever"}], "designation": [
  {"value": "pyrexia"}, {"language": "en-US", "value": "\"hot\", 2"}, {"language": "nl", "value": "Koorts"}, {"use": {"code": "definition"}, "value": "Warm"}]},
{"code": "X:3", "display": "Ague", "property": [{"code": "status", "valueCode": "retired"}, {"code": "replacedBy", "valueCode": "X:1"}]}]}"#;

const OBO: &str = r#"[Term]
id: X:1
name: Fever
def: "Too warm." []
synonym: "pyrexia" EXACT layperson []
synonym: "\"hot\", 2" EXACT []
alt_id: X:3
[Term]
id: X:2
name: Ménière’s fever
is_a: X:1 ! Fever"#;

#[test]
fn one_vocabulary_in_every_format_loads_equal() {
    let desk = Desk::new();
    let expected = ["X:1: Fever, \"hot\", 2, pyrexia", "X:2: Ménière’s fever"];
    for (text, has_types) in [(OBO, true), (OBO_GRAPHS, true), (RDF_XML, true), (TURTLE, false), (FHIR, false)] {
        let read = read(&desk.write("kb", text));
        assert_eq!(names(&read), expected, "{text}");
        let kb = Kb::new(&read);
        let [fever, other] = ["X:1", "X:2"].map(|id| kb.find(id).unwrap());
        assert_eq!(
            (kb.definition(fever), kb.parents(other), kb.follow("X:3")),
            ("Too warm.", &[fever][..], Some(fever)),
            "{text}"
        );
        assert_eq!(
            Vec::from_iter(kb.about().synonym_types.iter().map(|kind| &kind.id)),
            Vec::from_iter(has_types.then_some("layperson"))
        );
    }

    let rows = [["X:1", "Fever"], ["X:1", "pyrexia"], ["X:1", "\"hot\", 2"], ["X:2", "Ménière’s fever"]];
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row(0, 0, ["Code", "Name"]).unwrap().write_row_matrix(1, 0, rows).unwrap();
    let umls = [
        rrf("C1", "ENG", "S", "MSH", "pyrexia", "N"),
        rrf("C1", "ENG", "P", "NCI", "Fever", "N"),
        rrf("C1", "ENG", "S", "MSH", "\"hot\", 2", "N"),
        rrf("C2", "ENG", "P", "MSH", "Ménière’s fever", "N"),
    ];
    let others = [
        rrf("C1", "SPA", "P", "MSHSPA", "fiebre", "N"),
        rrf("C1", "ENG", "S", "MSH", "Fever NOS", "Y"),
        rrf("C3", "ENG", "P", "MSH", "Ague", "O"),
    ];
    for folder in ["umls", "athena", "eunomia"] {
        std::fs::create_dir(desk.path(folder)).unwrap();
    }
    desk.write("umls/MRCONSO.RRF", umls.concat() + &others.concat());
    desk.write("athena/CONCEPT.csv", "concept_id\tconcept_name\tvocabulary_id\tinvalid_reason\n1\tFever\tA\t\n2\tMénière’s fever\tB\t\n3\tAgue\tA\tU\n");
    desk.write("athena/CONCEPT_SYNONYM.csv", "concept_id\tconcept_synonym_name\tlanguage_concept_id\n1\t\"hot\", 2\t4180186\n1\tpyrexia\t4180186\n1\tfiebre\t4182511\n");
    desk.write("eunomia/concept.csv", "CONCEPT_ID,CONCEPT_NAME,VOCABULARY_ID\n1,Fever,A\n2,Ménière’s fever,A\n");
    desk.write("eunomia/concept_synonym.csv", "CONCEPT_ID,CONCEPT_SYNONYM_NAME\n1,\"\"\"hot\"\", 2\"\n1,pyrexia\n");
    desk.write("kb.xlsx", workbook.save_to_buffer().unwrap());
    desk.write("kb.csv", "id;term\nX:1;Fever\nX:1;pyrexia\nX:1;\"\"\"hot\"\", 2\"\nX:2;Ménière’s fever\n");
    for (path, prefix) in
        [("kb.xlsx", "X:"), ("kb.csv", "X:"), ("umls", "C"), ("athena/CONCEPT.csv", ""), ("eunomia", "")]
    {
        assert_eq!(names(&read(&desk.path(path))), expected.map(|concept| concept.replace("X:", prefix)), "{path}");
    }

    let select = |path: &str, selection: Selection| names(&kb::read(&desk.path(path), &selection, &Silent).unwrap());
    let from = |source: &str| Selection { sources: vec![source.to_owned()], ..Selection::default() };
    assert_eq!(select("umls", from("nci")), ["C1: Fever"]);
    assert_eq!(select("athena", from("B")), ["2: Ménière’s fever"]);
    assert_eq!(select("umls", Selection { language: Some("SPA".to_owned()), ..Selection::default() }), ["C1: fiebre"]);
    assert_eq!(select("umls", Selection { suppressed: true, ..Selection::default() }).len(), 3);
}

#[test]
fn what_cannot_be_read_is_named() {
    let desk = Desk::new();
    for (content, cause) in [
        ("@prefix a: <http://a/> .\na:b a:c\n\"open", "kb:3"),
        ("{\"graphs\": [\n{\"nodes\": 3}]}", "kb:2"),
        ("{\"resourceType\": \"ValueSet\"}", "neither OBO Graphs nor"),
        ("<?xml version=\"1.0\"?>\n<Ontology/>", "robot convert"),
        ("Prefix(:=<http://a/>)\nOntology(<http://a/>)", "robot convert"),
        (&(rrf("C1", "ENG", "P", "MSH", "Fever", "N") + "C2|ENG|P"), "kb:2: the row has fewer"),
    ] {
        desk.write("kb", content);
        let message = desk.error("build -p p --kb kb");
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn every_real_kb_and_graph_loads() {
    let Some(formats) = shared_data("every_real_kb_and_graph_loads", "formats") else { return };
    let folders =
        ["obo", "obographs", "skos", "fhir"].into_iter().flat_map(|kind| formats.join(kind).read_dir().unwrap());
    let live: Vec<usize> = folders.map(|file| read(&file.unwrap().path()).concepts.len()).collect();
    // The compliance suite describes one concept many times over, and in the end as obsolete.
    assert_eq!((live.len(), live.iter().filter(|&&concepts| concepts > 0).count()), (25, 24));
    for [a, b] in [
        ["obo/symp.obo", "obographs/symp.json"],
        ["obo/go-nucleus.obo", "obographs/go-nucleus.json"],
        ["skos/dctype.out.rdf", "skos/dctype.out.ttl"],
    ] {
        let [of_a, of_b] = [a, b].map(|name| names(&read(&formats.join(name))));
        let apart: Vec<_> = of_a.iter().filter(|concept| !of_b.contains(concept)).collect();
        assert!(apart.len() * 20 <= of_a.len(), "{a}: {apart:?}");
    }
    assert!(read(&formats.join("omop")).concepts.len() > 1200);
    let cohd = Files::locate(&formats.join("cohd"), None).unwrap();
    assert!(graph::read(&cohd, &Silent).unwrap().edge_count() > 900);
}

#[test]
fn a_finlayson_folder_gives_the_graph_and_its_kb() {
    let desk = Desk::new();
    for folder in ["1_Cofrequency_Counts", "2_Singleton_Frequency_Counts", "3_ID_Mappings"] {
        std::fs::create_dir_all(desk.path("dryad").join(folder)).unwrap();
    }
    desk.write("dryad/1_Cofrequency_Counts/cofreqs_terms_perBin_1d.txt", "1\t3\t20\n3\t1\t20\n2\t3\t7\n");
    desk.write("dryad/1_Cofrequency_Counts/cofreqs_concepts_perPat_7d.txt", "40\t41\t5\n");
    desk.write("dryad/2_Singleton_Frequency_Counts/singlets_terms_perBin_1d.txt", "1\t90\n2\t30\n3\t50\n");
    desk.write(
        "dryad/3_ID_Mappings/1_term_ID_to_string.txt",
        b"1\tfever\n2\t\"pyrexia\n3\tm\xe9ni\xe8re's disease\n4\tnever seen\n",
    );
    desk.write("dryad/3_ID_Mappings/2a_concept_ID_to_string.txt", "40\tFever\n41\tMeniere Disease\n");
    desk.write("dryad/3_ID_Mappings/2b_concept_ID_to_CUI.txt", "40\tC0015967\n41\tC0025281\n");
    desk.write("dryad/3_ID_Mappings/3_term_ID_to_concept_ID.txt", "1\t40\n3\t41\n");
    desk.ok("build -p p --graph dryad");
    let project = Project::open(&desk.path("p")).unwrap();
    let terms = project.terms.to_vec().into_iter().map(|term| format!("{} {}", term.text, term.count));
    assert_eq!(
        (Vec::from_iter(terms).join(", "), project.manifest.edges),
        ("fever 90, ménière's disease 50, \"pyrexia 30".to_owned(), 2)
    );
    assert_eq!(desk.rows("link -p p meniere's_disease")[0][2..4], ["C0025281", "Meniere Disease"]);
    let concepts =
        Files::locate(&desk.path("dryad/1_Cofrequency_Counts/cofreqs_concepts_perPat_7d.txt"), None).unwrap();
    assert!(graph::read(&concepts, &Silent).unwrap().terms.texts().iter().eq(["Fever", "Meniere Disease"]));
}

#[test]
fn cohd_loads_with_and_without_headers() {
    let desk = Desk::new();
    for headed in [true, false] {
        let write = |name: &str, header: &str, rows: &str| {
            desk.write(name, format!("{}{rows}", if headed { header } else { "" }))
        };
        write("concept_pair_counts.txt", "concept_id_1\tconcept_id_2\tconcept_count\r\n", "7\t8\t12\r\n");
        write("concept_counts.txt", "concept_id\tconcept_count\r\n", "7\t40\r\n8\t90\r\n");
        write(
            "concepts.txt",
            "concept_id\tconcept_name\tdomain_id\tvocabulary_id\r\n",
            "7\tFever\tCondition\tA\r\n8\t5\" needle\tDevice\tA\r\n9\tRash\tCondition\tA\r\n",
        );
        let graph = graph::read(&Files::locate(desk.root(), None).unwrap(), &Silent).unwrap();
        assert!(
            graph.terms.texts().iter().eq(["5\" needle", "Fever"])
                && (graph.terms.count(1), graph.edges.get(0, 1)) == (40.0, 12.0)
        );
    }
    desk.write("sets.tsv", "dataset_id\tconcept_id_1\tconcept_id_2\tconcept_count\n1\t7\t8\t12\n2\t7\t8\t30\n");
    assert!(desk.error("build -p p --graph sets.tsv").contains("sets.tsv:3: the file has several data sets"));
}

#[test]
fn a_kb_past_the_budget_is_sampled_for_training_and_linked_in_full() {
    struct Notes(std::sync::Mutex<String>);
    impl surfcon::io::Progress for Notes {
        fn note(&self, message: &str) {
            self.0.lock().unwrap().push_str(message);
        }
    }
    let (desk, notes) = (Desk::new(), Notes(Default::default()));
    let others = (0..300).map(|id| format!("Z:{id}\tfinding {id}\n"));
    let options = BuildOptions {
        graph: Some(desk.write("edges.tsv", crate::support::EDGES)),
        kbs: vec![desk.write("kb.tsv", crate::support::KB.to_owned() + &others.collect::<String>())],
        budget: Some(Budget { kb_names: 50, ..Budget::default() }),
        ..BuildOptions::default()
    };
    surfcon::project::build(&desk.path("p"), &options, &surfcon::model::Device::cpu(), &notes).unwrap();
    assert!(notes.0.lock().unwrap().contains("the 4 concepts that touch the graph and 50 others; all 305"));
    assert_eq!(desk.rows("link -p p finding_299")[0][2], "Z:299");
}
