"""One small graph, as many tools export it."""

import bz2
import io
import json
import lzma
import zipfile

import networkx as nx
import polars as pl
import pytest

from kenner.io.readers import ReadOptions, read, read_facts, read_tables
from kenner.support.errors import InputError

FACTS = [("Ada", "owns", "Tide"), ("Ada", "sails", "Tide"), ("Bo Ray", "sails", "Gull")]
NAMES = ["Ada", "Tide", "Bo Ray", "Gull"]
EDGES = [(NAMES.index(head), relation, NAMES.index(tail)) for head, relation, tail in FACTS]
COLUMNS = dict(zip(("head", "relation", "tail"), zip(*FACTS, strict=True), strict=True))
X = "http://example.org/"
IRIS = [(X + str(head), X + relation, X + str(tail)) for head, relation, tail in EDGES]
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
STATEMENTS = [tuple(f"<{iri}>" for iri in fact) for fact in IRIS]
STATEMENTS += [(f"<{X}{i}>", f"<{LABEL}>", f'"{name}"') for i, name in enumerate(NAMES)]
NTRIPLES = "# a dump\n" + "".join(" ".join(terms) + " .\n" for terms in STATEMENTS)
TSV = "".join("\t".join(fact) + "\n" for fact in FACTS)


def lines(records):
    return "\n".join(map(json.dumps, records))


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(data := io.BytesIO())
    return data.getvalue()


def multigraph(kind=nx.MultiDiGraph):
    return kind([(head, tail, relation, {}) for head, relation, tail in FACTS])


def node(i, key="identity"):
    return {key: i, "labels": ["Thing"], "properties": {"name": NAMES[i], "id": "x"}}


def browser_edge(i):
    head, kind, tail = EDGES[i]
    return {"identity": i, "start": head, "end": tail, "type": kind, "properties": {"type": "x"}}


def binding(term):
    return {"type": "uri" if term[0] == "<" else "literal", "value": term[1:-1]}


APOC_NODES = [{"type": "node", **node(i, "id")} for i in range(4)]
APOC_EDGES = [
    {"id": i, "type": "relationship", "label": r}
    | {"start": {"id": h, "labels": ["Thing"]}, "end": {"id": t, "labels": ["Thing"]}}
    for i, (h, r, t) in enumerate(EDGES)
]
CYTOSCAPE_NODES = [
    {"data": {"id": i, "name": name}, "position": {}} for i, name in enumerate(NAMES)
]
CYTOSCAPE_EDGES = [{"data": {"source": h, "target": t, "interaction": r}} for h, r, t in EDGES]
DOCUMENTS = {
    "browser": [
        {"n": node(h), "r": browser_edge(i), "m": node(t)} for i, (h, _, t) in enumerate(EDGES)
    ],
    "paths": [
        {"p": {"segments": [{"start": node(h), "relationship": browser_edge(i), "end": node(t)}]}}
        for i, (h, _, t) in enumerate(EDGES)
    ],
    "types": [{"n": node(h), "type(r)": r, "m": node(t)} for h, r, t in EDGES],
    "apoc": {"nodes": APOC_NODES, "rels": APOC_EDGES},
    "cytoscape": {"data": {}, "elements": {"nodes": CYTOSCAPE_NODES, "edges": CYTOSCAPE_EDGES}},
    "elements": CYTOSCAPE_NODES + CYTOSCAPE_EDGES,
    "multigraph": nx.node_link_data(multigraph(), edges="links"),
    "d3": {
        "nodes": [{"name": name, "group": 1} for name in NAMES],
        "links": [{"source": h, "target": t, "type": r} for h, r, t in EDGES],
    },
    "jgf": {
        "graph": {
            "nodes": {i: {"label": name} for i, name in enumerate(NAMES)},
            "edges": [{"source": h, "target": t, "relation": r} for h, r, t in EDGES],
        }
    },
    "hetnet": {
        "nodes": [
            {"kind": "AB"[i % 2], "identifier": i // 2, "name": n} for i, n in enumerate(NAMES)
        ],
        "edges": [
            {"source_id": ["A", h // 2], "target_id": ["B", t // 2], "kind": r, "direction": "both"}
            | {"data": {"source": "a paper"}}
            for h, r, t in EDGES
        ],
    },
    "wrapped": {"count": 3, "triples": [dict(zip("spo", fact, strict=True)) for fact in FACTS]},
    "lists": [
        {"head": {"name": "Ada"}, "relation": ["owns", "sails"], "tail": ["Tide"]},
        {"head": "Bo Ray", "relation": "sails", "tail": {"id": "Gull"}},
    ],
    "rows of lists": [["Ada", ["owns", "sails"], {"id": "Tide"}], ["Bo Ray", "sails", ["Gull"]]],
    "documents": [
        {"nodes": [{"id": h}], "relationships": [{"source": {"id": h}, "target": t, "type": r}]}
        for h, r, t in FACTS
    ],
    "sparql": {
        "head": {"vars": list("spo")},
        "results": {
            "bindings": [dict(zip("spo", map(binding, s), strict=True)) for s in STATEMENTS]
        },
    },
}
EXPORTS = {
    **{name: {"g.json": json.dumps(document)} for name, document in DOCUMENTS.items()},
    "apoc lines": {"g.json": lines(APOC_NODES + APOC_EDGES)},
    "utf-16": {"g.cyjs": json.dumps(DOCUMENTS["cytoscape"]).encode("utf-16")},
    "memory": {
        "memory.jsonl": lines(
            [{"type": "entity", "name": n, "entityType": "T", "observations": ["o"]} for n in NAMES]
            + [{"type": "relation", "from": h, "to": t, "relationType": r} for h, r, t in FACTS]
        )
    },
    "gexf": {"g.gexf": "\n".join(nx.generate_gexf(multigraph()))},
    "graphml keys": {"g.xml": "\n".join(nx.generate_graphml(multigraph()))},
    "sif": {"g.sif": "source\tmetaedge\ttarget\n" + TSV + "Gull\n"},
    "rdf as text": {"train.txt": NTRIPLES},
    "sparql tsv": {"q.tsv": "?s\t?p\t?o\n" + "\n".join(map("\t".join, STATEMENTS))},
    "sparql csv": {
        "q.csv": "s,p,o\r\n" + "\r\n".join(",".join(t[1:-1] for t in s) for s in STATEMENTS)
    },
    "sparql xml": {
        "q.srx": '<sparql xmlns="http://www.w3.org/2005/sparql-results#"><head>'
        + "".join(f'<variable name="{v}"/>' for v in "spo")
        + "</head><results>"
        + "".join(
            "<result>"
            + "".join(
                '<binding name="{0}"><{type}>{value}</{type}></binding>'.format(v, **binding(term))
                for v, term in zip("spo", terms, strict=True)
            )
            + "</result>"
            for terms in STATEMENTS
        )
        + "</results></sparql>"
    },
    "wikidata": {
        "q.csv": "source,sourceLabel,relation,target,targetLabel\n"
        + "".join(f"{X}{h},{NAMES[h]},{r},{X}{t},{NAMES[t]}\n" for h, r, t in EDGES)
    },
    "openke": {
        "train2id.txt": "3\n0 1 0\n0 1 1\n2 3 1\n",
        "entity2id.txt": "4\n" + "".join(f"{name}\t{i}\n" for i, name in enumerate(NAMES)),
        "relation2id.txt": "2\nowns\t0\nsails\t1\n",
    },
    "openke without a count": {
        "train2id.txt": "0,1,0\n0,1,1\n2,3,1\n",
        "entity2id.txt": "".join(f"{name},{i}\n" for i, name in enumerate(NAMES)),
        "relation2id.txt": "owns,0\nsails,1\n",
    },
    "openke with the relation second": {
        "train2id.txt": "0 0 1\n0 1 1\n2 1 3\n",
        "entity2id.txt": "".join(f"{name}\t{i}\n" for i, name in enumerate(NAMES)),
        "relation2id.txt": "owns\t0\nsails\t1\n",
    },
    "pathway commons": {"g.sif": "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\n" + TSV},
    "extended sif": {
        "g.sif": "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\tPUBMED_ID\n"
        + TSV.replace("\n", "\t123\n")
    },
    "sif with scores": {"g.sif": "# a note\n" + TSV.replace("\n", "\t0.5\n")},
    "json by column": {"g.json": json.dumps(COLUMNS)},
    "pandas json": {"g.json": json.dumps({k: dict(enumerate(v)) for k, v in COLUMNS.items()})},
    "pandas split json": {
        "g.json": json.dumps({"columns": [*COLUMNS][::-1], "data": [f[::-1] for f in FACTS]})
    },
    "adjacency json": {"g.json": json.dumps(nx.adjacency_data(multigraph()))},
    "python driver, against the arrows": {
        "g.json": json.dumps(
            [
                {"n": {"name": t}, "r": [{"name": h}, r, {"name": t}], "m": {"name": h}}
                for h, r, t in FACTS
            ]
        )
    },
    "partitions": {
        "_SUCCESS": "",
        "split=train/relation=owns/part-00000.csv": "src,dst\nAda,Tide\n",
        "split=train/relation=sails/part-00000.csv": "src,dst\nAda,Tide\nBo Ray,Gull\n",
        "split=test/relation=owns/part-00000.csv": "src,dst\nAda,Gull\n",
    },
    "split headers": {
        "things_header.csv": "key:ID,name\n",
        "things_part1.csv": "0,Ada\n1,Tide\n",
        "things_part2.csv": "2,Bo Ray\n3,Gull\n",
        "links-header.csv": ":START_ID,:END_ID,:TYPE",
        "links.csv": "".join(f"{h},{t},{r}\n" for h, r, t in EDGES),
    },
    "named by label": {
        "nodes.csv": "id,name\n" + "".join(f"Q{i},{name}\n" for i, name in enumerate(NAMES)),
        "edges.tsv": TSV,
    },
    "kuzu": {
        "schema.cypher": "CREATE NODE TABLE `P` (`name` STRING,`age` INT64, PRIMARY KEY(`name`));\n"
        "CREATE NODE TABLE `B` (`id` SERIAL,`name` STRING, PRIMARY KEY(`id`));\n"
        "CREATE REL TABLE `owns` (FROM `P` TO `B`, `since` INT64,MANY_MANY);\n"
        "CREATE REL TABLE `sails` (FROM `P` TO `P`, FROM `P` TO `B`, MANY_MANY);\n",
        "copy.cypher": 'COPY `P` (`name`,`age`) FROM "P.csv" (parallel=true);\n'
        "COPY `B` (`id`,`name`) FROM \"B.csv\" (delim='|', header=true);\n"
        "COPY `owns` (`since`) FROM \"o.parquet\" (to='B', from='P');\n"
        "COPY `sails` FROM \"s1.csv\" (to='P', from='P');\n"
        "COPY `sails` FROM \"/elsewhere/s2.csv\" (to='B', from='P');\n",
        "P.csv": "Ada,3\nBo Ray,\n",
        "B.csv": "a.id|a.name\n0|Tide\n1|Gull\n",
        "o.parquet": parquet(**{"a.name": ["Ada"], "b.id": [0], "r.since": [2020]}),
        "s1.csv": "",
        "s2.csv": "Ada,0\nBo Ray,1\n",
    },
    "ladybug": {
        "schema.cypher": "CREATE NODE TABLE `T` (`name` STRING, PRIMARY KEY(`name`)) WITH (a=1);\n"
        "CREATE REL TABLE `owns` (FROM `T` TO `T`, MANY_MANY) WITH (a = 'b');\n"
        "CREATE REL TABLE `sails` (FROM `T` TO `T`, MANY_MANY) WITH (a = 'b');\n",
        "nodes_T.parquet": parquet(name=NAMES),
        "rels_owns.parquet": parquet(**{"from": ["Ada"], "to": ["Tide"]}),
        "rels_sails.parquet": parquet(**{"from": ["Ada", "Bo Ray"], "to": ["Tide", "Gull"]}),
        "indptr_owns.parquet": parquet(ptr=[0, 1, 1, 1, 1]),
    },
    "bz2": {"g.nt.bz2": bz2.compress(NTRIPLES.encode())},
    "xz": {"g.tsv.xz": lzma.compress(TSV.encode())},
    "zip": {"g.nt.zip": zipped({"g.nt": NTRIPLES, "README": "Hello"})},
}


def labelled(graph, facts=None):
    return sorted(graph.name(graph.facts if facts is None else facts, labels=True).rows())


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_graph(write, tmp_path, export):
    for name, content in EXPORTS[export].items():
        write(name, content)
    graph = read(tmp_path)
    assert labelled(graph) == FACTS
    assert sorted(graph.entities.shown) == sorted(NAMES)


def test_a_zip_of_several_files_is_a_folder(write, tmp_path):
    files = {"kg/train.tsv": TSV, "kg/test.tsv": "Ada\towns\tGull", "__MACOSX/._kg": "\0"}
    path = write("kg.zip", zipped(files))
    graph = read(path)
    assert labelled(graph) == FACTS
    assert graph.understood[0].startswith(str(path / "kg/train.tsv"))
    assert read_facts(path, split="test").facts.rows() == [("Ada", "owns", "Gull")]
    assert list(tmp_path.iterdir()) == [path]


def test_a_real_ladybug_export_with_serial_keys(tmp_path):
    ladybug = pytest.importorskip("ladybug")
    database = ladybug.Database(":memory:", buffer_pool_size=1 << 27, max_db_size=1 << 30)
    ladybug.Connection(database).execute(
        f"""CREATE NODE TABLE T(id SERIAL PRIMARY KEY, name STRING);
        CREATE REL TABLE r(FROM T TO T);
        CREATE (:T {{name: 'Ada'}})-[:r]->(:T {{name: 'Tide'}});
        EXPORT DATABASE '{(tmp_path / "out").as_posix()}'"""
    )
    assert labelled(read(tmp_path / "out")) == [("Ada", "r", "Tide")]


def test_gaf(write):
    row = "DB\t{}\tabc\t{}\tGO:{}\tREF:1\tIDA\t\tF\ta gene\t\tprotein\ttaxon:1\t20240101\tDB\t\t\n"
    rows = [("1", "contributes_to", 1), ("1", "NOT|enables", 2), ("DB:1", "", 3), ("1", "NOT", 4)]
    graph = read(write("a.gaf", "!gaf-version: 2.1\n" + "".join(row.format(*r) for r in rows)))
    assert labelled(graph) == [("abc", "contributes_to", "GO:1"), ("abc", "enables", "GO:3")]
    assert labelled(graph, graph.false) == [("abc", "enables", "GO:2"), ("abc", "enables", "GO:4")]
    assert graph.time_kind is None


def test_sif_with_spaces_and_several_targets(write):
    assert labelled(read(write("g.sif", "a pp b  c\r\n"))) == [("a", "pp", "b"), ("a", "pp", "c")]


@pytest.mark.parametrize("ending", ["graphml", "gexf", "json"])
def test_undirected_edges_and_their_weights(write, ending):
    graph = nx.Graph([("a", "b", {"weight": 0.5}), ("b", "c", {"weight": 2.0})])
    writers = {"graphml": nx.generate_graphml, "gexf": nx.generate_gexf}
    writers["json"] = lambda graph: [json.dumps(nx.node_link_data(graph, edges="edges"))]
    tables = read_tables(write(f"g.{ending}", "\n".join(writers[ending](graph))))
    assert tables.undirected == ["related_to"]
    assert tables.weights["weight"].to_list() == [0.5, 2.0]


def test_undirected_by_option():
    assert len(read(FACTS, undirected=True).facts) == 6


def test_denied_rows_keep_their_place_only_where_every_row_is_wanted(write):
    path = write("f.csv", "head,relation,tail,negated\na,r,b,true\nb,r,c,false\n")
    assert read_facts(path).false.rows() == [("a", "r", "b")]
    assert read_facts(path, every_row=True).facts["head"].to_list() == ["a", "b"]
    only_denied = write("g.csv", "head,relation,tail,negated\na,r,b,true\n")
    assert read_tables(only_denied, need_facts=False).false.height == 1
    with pytest.raises(InputError, match="only facts that are denied"):
        read(only_denied)


def test_graphrag(write, tmp_path):
    ids = {"id": ["u1", "u2"], "human_readable_id": [0, 1]}
    write(
        "entities.parquet",
        parquet(**ids, title=["A", "B"], type=["GEO"] * 2, description=list("ab")),
    )
    write(
        "relationships.parquet", parquet(**ids, source=list("AB"), target=list("BC"), weight=[1, 2])
    )
    write("communities.parquet", parquet(**ids, title=["Community 0", "Community 1"], level=[0, 0]))
    for source in (tmp_path, list(tmp_path.iterdir())):
        graph = read(source)
        assert graph.entities.table.rows() == [
            ("A", None, "a"),
            ("B", None, "b"),
            ("C", None, None),
        ]
        assert len(graph.weights) == 2


def test_lightrag(write, tmp_path):
    graph = nx.Graph([('"A"', '"B "', {"keywords": '"k"', "source_id": "chunk-1"})])
    graph.add_node('"A"', entity_type='"GEO"', description='"One."<SEP>"Two."', source_id="chunk-1")
    write("graph_chunk_entity_relation.graphml", "\n".join(nx.generate_graphml(graph)))
    write("kv_store_full_docs.json", '{"doc-1": {"content": "text"}}')
    found = read(tmp_path)
    assert found.entities.table.rows() == [("A", None, "One. Two."), ("B", None, None)]
    assert found.members("GEO").tolist() == [0]


@pytest.fixture
def saved(write):
    def save(name, *labels):
        graph = nx.DiGraph([("n0", "n1", {"relation": name})])
        nx.set_node_attributes(graph, dict(zip(graph, labels, strict=False)), "name")
        return write(f"{name}.graphml", "\n".join(nx.generate_graphml(graph)))

    return save


def test_one_label_that_differs_keeps_automatic_ids_apart(saved):
    graph = read(saved("loves", "Ann", "Bo"), saved("visits", "Ann", "Oslo"))
    assert labelled(graph) == [("Ann", "loves", "Bo"), ("Ann", "visits", "Oslo")]


def test_automatic_ids_without_labels_are_shared_only_by_versions_of_a_file(saved):
    first, second = saved("loves"), saved("home_of")
    held = read(first, second)
    assert (len(held.entities), len(read(first, second, separate_ids=False).entities)) == (4, 2)
    for version in (first, second):
        assert len(held.extended(read_tables(version, held=held)).facts) == 2
    with pytest.raises(InputError, match="--shared-ids"):
        read_tables(other := saved("owns"), held=held)
    for tables in (
        read_tables(other, held=held, options=ReadOptions(separate_ids=False)),
        read_facts(other, held=held),
    ):
        assert tables.facts.rows() == [("n0", "owns", "n1")]


def test_graphrag_as_csv_keeps_its_bookkeeping_out(write, tmp_path):
    write("entities.csv", "id,human_readable_id,title,type\nu1,0,A,GEO\nu2,1,B,GEO\n")
    write("relationships.csv", "id,human_readable_id,source,target\nu3,0,A,B\n")
    write("communities.csv", "id,human_readable_id,community,title\nu4,0,0,Community 0\n")
    assert read(tmp_path).entities.ids.to_list() == ["A", "B"]


def test_files_that_each_number_their_nodes(saved):
    first, second = saved("loves", "Ann", "Bo"), saved("home_of", "Oslo", "Ann")
    facts = [("Ann", "loves", "Bo"), ("Oslo", "home_of", "Ann")]
    held = read(first)
    updated = held.extended(read_tables(second, held=held))
    for graph in (
        read(first, second),
        updated,
        updated.extended(read_tables(second, held=updated)),
    ):
        assert (labelled(graph), len(graph.entities)) == (facts, 3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.sif", "a pp b\nc pp\n", "line 2.*no target"),
        ("g.gaf", "!gaf-version: 2.2\nDB\t1\tabc\n", "line 2.*fields of GAF"),
        ("g.tar", b"kg/".ljust(257, b"\0") + b"ustar\x0000", "tar archive"),
        ("g.gexf", "<gexf><graph>", "cut off"),
        ("g.gexf", "<graphml/>", "no <gexf>"),
        (
            "g.txt",
            '<?xml version="1.0"?>\n<a b="c">\n</a>',
            "does not read XML that starts with <a>",
        ),
        ("g.gml", "graph [ node [ id 1 ] ]", "does not read this format"),
        ("g.jsonl", '{"s":"a","p":"r","o":"b"}\n{"s":"a","p":"r","o":{"x":1}}', "line 2.*no `id`"),
        ("g.json", '{"nodes": [{"x": 1}], "edges": [{"source": "a", "target": "b"}]}', "no `id`"),
        ("g.srj", '{"head": {}, "boolean": true}', "ASK"),
        ("g.srj", '{"head": {"vars": ["s"]}, "results": {"bindings": [', "cut off"),
        ("a-header.csv", ":START_ID,:END_ID,:TYPE", "only a header"),
        ("g.zip", zipped({"a.zip": zipped({"a.tsv": TSV})}), "another archive"),
        ("g.zip", zipped({"a.tsv": TSV, "b.sif": "a pp"}), r"g.zip.b.sif, line 1"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_bad_exports(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))
