"""Reading one generated graph in every format, beside reading it as a table in the same run."""

import bz2
import json
import lzma
import time

import numpy as np
import polars as pl
import pyoxigraph
from harness import table

import kenner

FACTS, ENTITIES, RELATIONS = 200_000, 20_000, 20
SPACE = "http://example.org/"
OWL = "http://www.w3.org/2002/07/owl#"


def _files(facts: pl.DataFrame):
    """Each file's name and content."""
    nodes = pl.DataFrame({"id": pl.concat([facts["head"], facts["tail"]]).unique().sort()})

    def each(rows, template, joint="\n"):
        """`template` with each row's HEAD, RELATION, TAIL or ID put in."""
        text = template.replace("{", "{{").replace("}", "}}")
        for column in rows.columns:
            text = text.replace(column.upper(), f"{{{column}}}")
        return joint.join(rows.select(pl.format(text)).to_series())

    tsv = facts.write_csv(separator="\t")
    ntriples = each(facts, f"<{SPACE}HEAD> <{SPACE}RELATION> <{SPACE}TAIL> .")
    yield "facts.tsv", tsv
    yield "facts.tsv.bz2", bz2.compress(tsv.encode(), 1)
    yield "facts.tsv.xz", lzma.compress(tsv.encode(), preset=0)
    yield "facts.jsonl", facts.write_ndjson()
    yield "facts.sif", facts.write_csv(separator="\t", include_header=False)
    yield "facts.gaf", each(facts, "DB\tHEAD\tHEAD\tRELATION\tTAIL\tREF:1\tIEA\t\tF\t\t\tgene")
    yield "facts.nt", ntriples
    for ending in ("ttl", "rdf", "jsonld"):
        quads = pyoxigraph.parse(ntriples, pyoxigraph.RdfFormat.N_TRIPLES)
        syntax = pyoxigraph.RdfFormat.from_extension(ending)
        yield f"facts.{ending}", pyoxigraph.serialize(quads, format=syntax)
    prefixes = f"@prefix : <{SPACE}> . @prefix owl: <{OWL}> .\n"
    restriction = "[ a owl:Restriction ; owl:onProperty :RELATION ; owl:someValuesFrom :TAIL ]"
    subclass = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
    yield "restrictions.ttl", prefixes + each(facts, f":HEAD {subclass} {restriction} .")
    yield "blank-nodes.ttl", prefixes + each(facts[::2], ":HEAD :RELATION [ :of :TAIL ] .")
    stanzas = facts.group_by(id="head").agg(
        body=pl.format("relationship: {relation} X:{tail}").str.join("\n")
    )
    yield "facts.obo", each(stanzas, "[Term]\nid: X:ID\nBODY\n")
    bound = ", ".join(
        f'"{variable}": {{"type": "uri", "value": "{SPACE}{role}"}}'
        for variable, role in zip("spo", ("HEAD", "RELATION", "TAIL"), strict=True)
    )
    results = each(facts, f"{{{bound}}}", ",")
    yield (
        "facts.srj",
        f'{{"head": {{"vars": ["s", "p", "o"]}}, "results": {{"bindings": [{results}]}}}}',
    )
    yield (
        "facts.graphml",
        (
            '<graphml><key id="r" for="edge" attr.name="relation"/><graph edgedefault="directed">'
            + each(nodes, '<node id="ID"/>')
            + each(facts, '<edge source="HEAD" target="TAIL"><data key="r">RELATION</data></edge>')
            + "</graph></graphml>"
        ),
    )
    gexf_nodes = each(nodes, '<node id="ID"/>')
    gexf_edges = each(facts, '<edge source="HEAD" target="TAIL" label="RELATION"/>')
    yield (
        "facts.gexf",
        (
            f'<gexf><graph defaultedgetype="directed"><nodes>{gexf_nodes}</nodes>'
            f"<edges>{gexf_edges}</edges></graph></gexf>"
        ),
    )
    links = facts.select(source="head", target="tail", type="relation").to_dicts()
    yield "node-link.json", json.dumps({"nodes": nodes.to_dicts(), "links": links})
    elements = [{"data": record} for record in nodes.to_dicts() + links]
    yield "facts.cyjs", json.dumps({"elements": elements})
    yield (
        "apoc.json",
        "\n".join(
            [
                each(nodes, '{"type":"node","id":"ID","labels":["A"],"properties":{}}'),
                each(
                    facts.with_row_index("id"),
                    '{"type":"relationship","id":"ID","label":"RELATION",'
                    '"start":{"id":"HEAD","labels":["A"]},"end":{"id":"TAIL","labels":["A"]}}',
                ),
            ]
        ),
    )
    yield (
        "memory.jsonl",
        each(facts, '{"type":"relation","from":"HEAD","to":"TAIL","relationType":"RELATION"}'),
    )


def generated_facts(size=FACTS):
    draw = np.random.default_rng(0)
    sizes = {"head": ENTITIES, "relation": RELATIONS, "tail": ENTITIES}
    numbers = pl.DataFrame({role: draw.integers(n, size=size) for role, n in sizes.items()})
    return numbers.select(
        head=pl.format("e{head}"), relation=pl.format("r{relation}"), tail=pl.format("e{tail}")
    )


def formats(bench):
    facts, rows = generated_facts(), []
    kenner.read(facts.head(100))  # the imports are not the first format's cost
    for name, content in _files(facts):
        path = bench.work / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        began = time.process_time()
        graph = kenner.read(path)
        seconds = time.process_time() - began
        rows.append(
            {
                "file": name,
                "megabytes": path.stat().st_size / 1e6,
                "facts": len(graph.facts),
                "cpu seconds": seconds,
                "times the table's": seconds / rows[0]["cpu seconds"] if rows else 1.0,
            }
        )
    table("Reading 200,000 facts", rows)
