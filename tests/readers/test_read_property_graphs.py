import json

import networkx as nx
import pytest

from kenner.io.readers import read, read_tables
from kenner.support.errors import InputError

EXPORTS = {
    "neo4j": {
        "people.csv": "key:ID(Person),name,born:int,x:IGNORE,:LABEL\n1,Ada,1950,x,Person;Actor",
        "films.csv": ":ID(Film),title,:LABEL\n1,Tide,Film",
        "roles.csv": ":START_ID(Person),role,:END_ID(Film),:TYPE\n1,Lead,1,ACTED_IN",
    },
    "apoc": {
        "all.csv": "_id,_labels,born,name,title,_start,_end,_type\n"
        "0,:Person:Actor,1950,Ada,,,,\n1,:Film,,,Tide,,,\n,,,,,0,1,ACTED_IN"
    },
    "gremlin": {
        "v.csv": "~id,~label,name:String,born:Int(single)\n1,Person;Actor,Ada,1950\n2,Film,Tide,",
        "e.csv": "~id,~from,~to,~label\n9,1,2,ACTED_IN",
    },
    "kgx": {
        "g_nodes.tsv": "id\tname\tcategory\tborn\nP:1\tAda\tPerson|Actor\t1950\nF:1\tTide\tFilm\t",
        "g_edges.tsv": "id\tsubject\tobject\trelation\tpredicate\ne\tP:1\tF:1\tRO:1\tACTED_IN",
    },
    "graphml": {
        "g.xml": """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="n" for="node" attr.name="name"/><key id="t" for="node" attr.name="labelV"/>
        <key id="b" for="node" attr.name="born" attr.type="int"/>
        <key id="e" for="edge" attr.name="labelE"><default>ACTED_IN</default></key>
        <graph edgedefault="directed"><edge source="1" target="2"/>
        <node id="1"><data key="n">Ada</data><data key="t">Actor</data>
        <data key="b">1950</data></node>
        <node id="2"><data key="n">Tide</data></node></graph></graphml>"""
    },
}


def check(graph):
    assert graph.name(graph.facts, labels=True).rows() == [("Ada", "ACTED_IN", "Tide")]
    assert len(graph.entities) == 2
    assert graph.members("Actor").tolist() == [graph.entities.find("Ada")]
    assert graph.attributes.filter(attribute="born")["number"].to_list() == [1950]


@pytest.mark.parametrize("export", EXPORTS)
def test_exports_as_files_and_as_a_folder(write, tmp_path, export):
    check(read([write(name, text) for name, text in EXPORTS[export].items()]))
    check(read(tmp_path))


def test_networkx_and_its_files(write, tmp_path):
    graph = nx.MultiDiGraph()
    graph.add_node(1, name="Ada", type="Actor", born=1950)
    graph.add_node(2, name="Tide")
    graph.add_edge(1, 2, key="ACTED_IN")
    check(read(graph))
    graph.edges[1, 2, "ACTED_IN"]["relation"] = "ACTED_IN"
    nx.write_graphml(graph, tmp_path / "g.graphml")
    check(read(tmp_path / "g.graphml"))
    check(read(write("g.json", json.dumps(nx.node_link_data(graph, edges="links"), indent=1))))


def test_plain_undirected_graph():
    tables = read_tables(nx.path_graph(3))
    assert tables.facts.rows() == [("0", "related_to", "1"), ("1", "related_to", "2")]
    assert tables.undirected == ["related_to"]


def test_a_label_with_few_values_is_a_type():
    nodes = [{"id": name, "name": name.upper(), "label": "Person"} for name in "ab"]
    tables = read_tables(entities=nodes, need_facts=False)
    assert tables.entities["label"].to_list() == ["A", "B"]
    assert tables.types["type"].to_list() == ["Person", "Person"]


def test_declared_kinds_and_arrays(write):
    path = write("n.csv", ":ID,zip:string,sizes:int[]\na,20095,1;2\n")
    found = read_tables(path, need_facts=False).attributes.select("attribute", "number")
    assert found.rows() == [("zip", None), ("sizes", 1), ("sizes", 2)]


def test_cut_off_graphml(write):
    with pytest.raises(InputError, match=r"g.graphml, line 8.*cut off"):
        read(write("g.graphml", EXPORTS["graphml"]["g.xml"][:-20]))
