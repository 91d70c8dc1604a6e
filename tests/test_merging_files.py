"""Merged copies of a user's own files."""

import base64
import gzip
import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
import rdflib.compare
from polars.testing import assert_frame_equal

import kenner

PAIR = [("ann", "anne")]


def copied(tmp_path, files, pairs=PAIR, **options):
    """The result, and the folder of the copies."""
    (source := tmp_path / "in").mkdir()
    for name, content in files.items():
        if isinstance(content, pl.DataFrame):
            content.write_parquet(source / name)
        else:
            (source / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    before = {path: path.read_bytes() for path in source.iterdir()}
    merged = kenner.merge(source, output=tmp_path / "out", pairs=pairs, **options)
    assert before == {path: path.read_bytes() for path in source.iterdir()}
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(files)
    return merged, tmp_path / "out"


def test_a_table_keeps_its_columns_and_every_other_line_as_it_was(tmp_path):
    lines = [
        "\ufeffOur survey",
        "",
        "source;relation;target;note",
        '"ann";knows;bo;007',
        "anne;knows;bo;007",
        'anne;knows;bo;"two\nlines; ""quoted"""',
        "ann;knows;anne;",
        "cy;is_known_to;anne;'=1",
        "cy;knows;bo;",
    ]
    pairs = [*PAIR, ("knows", "is_known_to")]
    merged, out = copied(tmp_path, {"facts.csv": "\r\n".join(lines)}, pairs)
    lines[4:8] = ['ann;knows;bo;"two\nlines; ""quoted"""', "cy;knows;ann;'=1"]
    assert (out / "facts.csv").read_bytes() == "\r\n".join(lines).encode()
    assert merged.conflicts["kind"].to_list() == ["link"]


def test_neo4j_files_with_id_spaces_and_a_header_of_their_own(tmp_path):
    files = {
        "people.csv": "id:ID(P),name,born:int,mail:string[],:LABEL\n"
        "1,Ann,1990,a@x,Person\n2,Anne,1991,b@x,Person;Actor\n3,Bo,,,Person\n",
        "films.csv": "id:ID(F),title,:LABEL\n1,Up,Film\n2,It,Film\n",
        "roles-header.csv": ":START_ID(P),:END_ID(F),:TYPE,role\n",
        "roles.csv.gz": gzip.compress(b"1,1,ACTS,a\n2,2,ACTS,b\n3,2,ACTS,c\n"),
    }
    merged, out = copied(tmp_path, files, [("Ann", "Anne")])
    people = (out / "people.csv").read_text().splitlines()
    assert people[1:] == ["1,Ann,1990,a@x;b@x,Person;Actor", "3,Bo,,,Person"]
    roles = gzip.decompress((out / "roles.csv.gz").read_bytes())
    assert roles == b"1,1,ACTS,a\n1,2,ACTS,b\n3,2,ACTS,c\n"
    assert (out / "films.csv").read_text() == files["films.csv"]
    assert merged.conflicts["text"].to_list() == ['Ann keeps the born "1990", and not "1991".']


def test_parquet_keeps_its_types_and_labels_follow_their_ids(tmp_path):
    rows = [(1, "Ann", 7, "Up", 4.5), (2, "Anne", 2, "It", 3.0), (3, "Bo", 2, "It", 1.0)]
    titles = ["user_id", "user_name", "movie_id", "movie_name", "rating"]
    table = pl.DataFrame(rows, titles, orient="row")
    _, out = copied(tmp_path, {"ratings.parquet": table}, [("user:1", "user:2")])
    rows[1] = (1, "Ann", 2, "It", 3.0)
    assert_frame_equal(
        pl.read_parquet(out / "ratings.parquet"), pl.DataFrame(rows, titles, orient="row")
    )


@pytest.mark.parametrize("ending", ["ttl", "rdf", "jsonld"])
def test_rdf_keeps_literals_and_blank_nodes(tmp_path, ending):
    start = "@prefix : <http://x.org/> . @prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
    given = """:ann s:prefLabel "Ann B"@en; :knows :bo, :anne . :bo :knows :anne .
        :anne s:prefLabel "Anne B"@en, "Anna"@de; :age 30; :lives [ :in :oslo ];
        :says "<http://x.org/anne> is me" ."""
    wanted = """:ann s:prefLabel "Ann B"@en, "Anna"@de; s:altLabel "Anne B"@en; :knows :bo; :age 30;
        :lives [ :in :oslo ]; :says "<http://x.org/anne> is me" . :bo :knows :ann ."""
    form = {"rdf": "xml", "jsonld": "json-ld"}.get(ending, ending)
    text = rdflib.Graph().parse(data=start + given).serialize(format=form)
    _, out = copied(tmp_path, {f"g.{ending}": text})
    found = rdflib.Graph().parse(out / f"g.{ending}", format=form)
    assert rdflib.compare.isomorphic(found, rdflib.Graph().parse(data=start + wanted))


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
@pytest.mark.parametrize("ending", ["graphml", "json"])
def test_networkx_reads_back_every_edge_and_attribute(tmp_path, kind, ending):
    graph = kind()
    graph.add_nodes_from([(1, {"name": "ann"}), (2, {"name": "anne", "age": 30}), (3, {}), (4, {})])
    for head, tail, said in [(1, 3, {"weight": 1.0}), (2, 3, {"weight": 2.0, "note": "a & b"})]:
        graph.add_edge(head, tail, relation="knows", **said)
    graph.add_edge(1, 4, relation="knows")
    graph.add_edge(2, 4, relation="likes")
    is_json = ending == "json"
    text = json.dumps(nx.node_link_data(graph)) if is_json else "".join(nx.generate_graphml(graph))
    path = copied(tmp_path, {f"g.{ending}": text})[1] / f"g.{ending}"
    found = (
        nx.node_link_graph(json.loads(path.read_text())) if is_json else nx.read_graphml(path, int)
    )
    assert dict(found.nodes(data=True)) == {1: {"name": "ann", "age": 30}, 3: {}, 4: {}}
    assert list(found.edges(data=True)) == [
        (1, 3, {"relation": "knows", "weight": 2.0, "note": "a & b"}),
        (1, 4, {"relation": "knows"}),
        (1, 4, {"relation": "likes"}),
    ]


def test_d3_links_follow_their_nodes_to_new_positions(tmp_path):
    nodes = [{"name": name} for name in ("anne", "ann", "bo")]
    text = json.dumps({"nodes": nodes, "links": [{"source": 0, "target": 2}]})
    found = json.loads((copied(tmp_path, {"g.json": text})[1] / "g.json").read_text())
    assert found == {"nodes": nodes[1:], "links": [{"source": 0, "target": 1}]}


def test_graphrag_tables_still_refer_to_one_another(tmp_path):
    def table(titles, *rows):
        return pl.DataFrame(rows, titles.split(), orient="row").with_row_index("human_readable_id")

    entity = "id title type description text_unit_ids frequency degree"
    link = "id source target description weight combined_degree text_unit_ids"
    files = {
        "entities.parquet": table(
            entity,
            ("e1", "ann", "PERSON", "A.", ["t1"], 1, 2),
            ("e2", "anne", "PERSON", "B.", ["t2"], 1, 2),
            ("e3", "bo", "PERSON", "C.", ["t2"], 1, 2),
        ),
        "relationships.parquet": table(
            link,
            ("r1", "ann", "bo", "D.", 1.0, 4, ["t1"]),
            ("r2", "anne", "bo", "E.", 2.0, 4, ["t2"]),
            ("r3", "anne", "ann", "F.", 9.0, 4, ["t3"]),
        ),
        "communities.parquet": table(
            "id community title entity_ids relationship_ids size",
            ("c", 0, "C", ["e2", "e3", "e1"], ["r2", "r3"], 3),
        ),
        "covariates.parquet": table("id type subject_id object_id", ("v", "X", "anne", "NONE")),
        "stats.json": "{}",
    }
    _, out = copied(tmp_path, files)
    found = {path.stem: pl.read_parquet(path) for path in out.glob("*.parquet")}
    assert all(own.schema == files[f"{name}.parquet"].schema for name, own in found.items())
    assert found["entities"].rows() == [
        (0, "e1", "ann", "PERSON", "A.\nB.\nF.", ["t1", "t2", "t3"], 3, 1),
        (2, "e3", "bo", "PERSON", "C.", ["t2"], 1, 1),
    ]
    assert found["relationships"].rows() == [(0, "r1", "ann", "bo", "D.\nE.", 3.0, 2, ["t1", "t2"])]
    assert found["communities"].row(0)[-3:] == (["e1", "e3"], ["r1"], 2)
    assert found["covariates"]["subject_id"].item() == "ann"


def test_lightrag_stores_name_the_nodes_and_edges_that_are_left(tmp_path):
    def vectors(titles, rows):
        matrix = base64.b64encode(np.arange(len(rows), dtype=np.float32).tobytes()).decode()
        data = [dict(zip(titles, row, strict=True)) for row in rows]
        return json.dumps({"embedding_dim": 1, "data": data, "matrix": matrix})

    graph = nx.Graph()
    for name in ("anne", "ann", "bo", "cy"):
        graph.add_node(name, entity_id=name, entity_type="p", description=name, source_id=name[-1])
    for head, tail in [("anne", "bo"), ("bo", "ann"), ("anne", "cy"), ("anne", "ann")]:
        graph.add_edge(head, tail, weight=1.0, description=head, keywords=tail, source_id="c")
    files = {
        "graph_chunk_entity_relation.graphml": "".join(nx.generate_graphml(graph)),
        "vdb_entities.json": vectors(["entity_name"], [[name] for name in graph]),
        "vdb_relationships.json": vectors(["src_id", "tgt_id"], list(graph.edges)),
        "kv_store_entity_chunks.json": json.dumps({n: {"chunk_ids": [n]} for n in ("ann", "anne")}),
    }
    _, out = copied(tmp_path, files)
    found = nx.read_graphml(out / "graph_chunk_entity_relation.graphml")
    assert type(found) is nx.Graph
    assert found.nodes["ann"] == {
        "entity_id": "ann",
        "entity_type": "p",
        "description": "ann<SEP>anne",
        "source_id": "n<SEP>e<SEP>c",
    }
    assert found.edges["ann", "bo"]["keywords"] == "ann,bo"
    nodes, edges, chunks = (json.loads((out / name).read_text()) for name in [*files][1:])
    assert [row["entity_name"] for row in nodes["data"]] == list(found)
    assert np.frombuffer(base64.b64decode(nodes["matrix"]), np.float32).tolist() == [1, 2, 3]
    assert sorted((row["src_id"], row["tgt_id"]) for row in edges["data"]) == sorted(found.edges)
    assert chunks == {"ann": {"chunk_ids": ["ann", "anne"], "count": 2}}


def test_a_model_gives_its_merges_and_rejections(model, cli, tsv, tmp_path):
    facts = [("p9", "member_of", "team9"), ("p3", "member_of", "team3"), ("p4", "likes", "p9")]
    model.update(merge=[("p8", "p9"), ("p8", "p10")], false=facts[1:2])
    model.save(path := tmp_path / "m.kenner")
    source, out = tsv("facts.tsv", [*facts, ("p10", "likes", "book1")]), tmp_path / "out.tsv"
    (said,) = cli("merge", source, "--model", path, "-o", out, "--json").lines
    assert said["merged"] == 1
    assert out.read_text() == "p10\tmember_of\tteam9\np4\tlikes\tp10\np10\tlikes\tbook1\n"
    assert len(cli("export", path, "--facts").lines) == len(model.graph.known)
    assert {row["other"] for row in cli("export", path, "--merges").lines} == {"p9", "p10"}


def test_without_pairs_the_surest_duplicates_are_merged(tsv, tmp_path):
    places = ["Oslo", "Lima", "Quito", "Hanoi", "Accra", "Berne", "Dakar", "Kyoto"]
    names = ["The Morning Herald", "morning herald", "Evening Post", "Daily Planet"]
    facts = [
        (name, "sold_in", places[2 * (n // 2 * n // 2) + i])
        for n, name in enumerate(names)
        for i in (0, 1)
    ]
    merged = kenner.merge(tsv("facts.tsv", facts), output=tmp_path / "out.tsv")
    assert [set(row) for row in merged.merges["entity", "other"].rows()] == [set(names[:2])]


def test_no_input_is_overwritten_and_a_refusal_writes_nothing(tsv, tmp_path):
    source = tsv("facts.tsv", [("ann", "knows", "bo"), ("anne", "knows", "cy")])
    pairs, (gexf, link) = tsv("pairs.tsv", PAIR), (tmp_path / "g.gexf", tmp_path / "link.tsv")
    nx.write_gexf(nx.DiGraph([("ann", "bo"), ("anne", "cy")]), gexf)
    link.symlink_to(source)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for given, output, message in [
        (source, link, "would overwrite"),
        (source, pairs, "would overwrite"),
        (tmp_path, tmp_path / "inside", "would overwrite or change"),
        (source, tmp_path / "out.ttl", "must end in .tsv"),
        (gexf, tmp_path / "out.gexf", "cannot write a merged copy"),
    ]:
        with pytest.raises(kenner.KennerError, match=message):
            kenner.merge(given, output=output, pairs=pairs)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
