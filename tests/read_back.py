"""Reads the exports in the current folder with each ecosystem's own parser, and prints the terms that each found."""

import csv
import json
from pathlib import Path

import fastobo
import openpyxl
import pronto
import rdflib
from fhir.resources.R4B.codesystem import CodeSystem
from kgcl_schema.grammar.parser import parse_statement
from sssom.parsers import parse_sssom_table
from sssom.validators import validate


def text(name):
    return Path(name).read_text(encoding="utf-8")


def from_sssom():
    mappings = parse_sssom_table("out.sssom", sep="\t")
    validate(mappings, fail_on_error=True)
    rows = mappings.df.fillna("").to_dict("records")
    return [f"{row['predicate_modifier']} {row['subject_label']}".strip() for row in rows]


def from_fastobo():
    clauses = [clause for frame in fastobo.load("out.obo") for clause in frame]
    return [clause.synonym.desc for clause in clauses if isinstance(clause, fastobo.term.SynonymClause)]


def from_pronto():
    synonyms = [synonym for term in pronto.Ontology("out.obo", encoding="utf-8").terms() for synonym in term.synonyms]
    return [synonym.description + (f" {synonym.type.id}" if synonym.type else "") for synonym in synonyms]


def from_fhir():
    supplement = CodeSystem.model_validate_json(text("out.fhir"))
    assert (supplement.status, supplement.content) == ("draft", "supplement") and supplement.supplements
    assert len({concept.code for concept in supplement.concept}) == len(supplement.concept)
    return [name.value for concept in supplement.concept for name in concept.designation]


def from_workbook():
    header, *rows = openpyxl.load_workbook("out.xlsx").active.iter_rows()
    assert all(cell.data_type != "f" for row in rows for cell in row)
    return from_table({name.value: cell.value or "" for name, cell in zip(header, row)} for row in rows)


def from_table(rows):
    return [row["term"] + row["comment"] for row in rows]


with open("out.csv", newline="", encoding="utf-8") as file:
    found = {
        "sssom": from_sssom(),
        "fastobo": from_fastobo(),
        "pronto": from_pronto(),
        "kgcl": [parse_statement(line).new_value for line in text("out.kgcl").splitlines()],
        "rdflib": map(str, rdflib.Graph().parse("out.skos", format="turtle").objects(None, rdflib.SKOS.altLabel)),
        "fhir": from_fhir(),
        "openpyxl": from_workbook(),
        "csv": from_table(csv.DictReader(file)),
        "jsonl": from_table(map(json.loads, text("out.jsonl").splitlines())),
    }
print(json.dumps({parser: sorted(terms) for parser, terms in found.items()}))
