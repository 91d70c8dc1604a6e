"""Finding the header and the roles of columns by their content."""

import random
import shlex

import pytest

from kenner.graph.graph import Graph
from kenner.io.readers import ReadOptions, read, read_facts, read_tables
from kenner.io.readers.tables.id_spaces import id_spaces_of
from kenner.support.errors import InputError

DRAW = random.Random(0)
BIRDS = [
    f"{place}{kind}"
    for place in ("Ash", "Bog", "Fen", "Glen", "Isle")
    for kind in ("jay", "wing", "piper", "lark")
]
VERBS = ("mimics", "chases", "nests_near")
FACTS = [(h, DRAW.choice(VERBS), t) for h, t in (DRAW.sample(BIRDS, 2) for _ in range(60))]
PAIRS = [(h, "related_to", t) for h, _, t in FACTS]
NUMBER = {name: n for names in (BIRDS, VERBS) for n, name in enumerate(names)}


def text(header, row, facts=FACTS):
    """In `row`, H, R and T are a fact's numbers, i counts the rows, and n is any number."""
    lines = [
        row.format(h=h, r=r, t=t, H=NUMBER[h], R=NUMBER[r], T=NUMBER[t], i=i, n=150 + i * 37 % 800)
        for i, (h, r, t) in enumerate(facts)
    ]
    return "\n".join([header, *lines]).lstrip("\n") + "\n"


def triples(path, **options):
    facts = read_facts(path, ReadOptions(**options)).facts
    return facts.select("head", "relation", "tail").rows()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{h},{t},{r}"),
        ("", "{r},{h},{t}"),
        ("", "2024-01-02,{h},{r},{t}"),
        ("", "e{i},{h},{r},{t}"),
        ("", "{i},{h},{t},{r},0.{n}"),
        ("", '/a/{i}\t{r}\t{h}\t{t}\t{{"weight": 1}}'),
        ("a.name,type(r),b.name", "{h},{r},{t}"),
        ("p.name;m.title;TYPE(rel);m.year", "{h};{t};{r};1{n}"),
        ("n.name,type(r),m.name", '"""{h}""","""{r}""","""{t}"""'),
        ("b.name,type(r),a.name", "{t},{r},{h}"),
        ("", '/a/[{r},{h},{t}];{r};{h};{t};"{{""a"": 1, ""b"": 2}}"'),
        ("Report,2024-03-01\n", "{h},{r},{t}"),
        ("| head | relation | tail |\n|---|---|---|", "| {h} | {r} | {t} |"),
        ("SUID,interaction,name,selected", "{n},{r},{h} ({r}) {t},false"),
        ("", "{i},{h},{t},{r}"),
        ("Wer,Was,Wen", "{h},{r},{t}"),
        ("Bird survey,2024\n\nbird,behaviour,other bird,seen", "{h},{r},{t},{n}"),
        ("bird,relation,other,start,end", "{h},{r},{t},2001,2005"),
        ("From,To,Bird,Other,Relation", "2001-02-03,,{h},{t},{r}"),
        ("id,bird,relation,other", "{i},{h},{r},{t}"),
        ("bird,relation,target,source", "{h},{r},{t},Atlas"),
        ("source,bird,target,relation", "Atlas,{h},{t},{r}"),
        ("source,relation,target,observer", "{h},{r},{t},Ann {n}"),
        ("Source,Target,Type,Kind,Id,Label", "{h},{t},Directed,{r},{i},seen {i}"),
        ("source,target,behaviour,status", "{h},{t},{r},checked"),
        ("bird,relation,other,source", "{h},{r},{t},Atlas"),
        (",0,1,2", "{i},{h},{r},{t}"),
        ('"V1","V2","V3"', '"{i}","{h}","{r}","{t}"'),
        ("# Fields:\n# Bird,Doing,Other\n#", "{h},{r},{t}"),
        ("s,r,o,t", "{h},{r},{t},{i}"),
        ("# Birds, by Ann\n#head\trelation\ttail", "{h}\t{r}\t{t}"),
        ("% birds, seen, here", "{h:<12}\t{r:<12}\t{t:<12}"),
    ],
)
def test_layouts_of_the_same_facts(write, header, row):
    assert triples(write("f.csv", text(header, row))) == FACTS


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{h} {t}"),
        ("", "{h} {t} 0.{n}"),
        ("", "{h} {t} {n}"),
        ("protein1 protein2 combined_score", "{h} {t} {n}"),
        ("Links of birds\nbird1 bird2 combined_score", "{h} {t} {n}"),
        ("Report,2024-03-01\n\nfrom,to", "{h},{t}"),
        ("follower,followee", "{h},{t}"),
        ("Gene A\tGene B\tmethod note", "{h}\t{t}\tBy eye {i}"),
        (":START_ID,role,:END_ID", "{h},{r},{t}"),
        ("# two words\n# Nodes: 20", "{h} {t}"),
    ],
)
def test_layouts_of_the_same_pairs(write, header, row):
    assert triples(write("f.txt", text(header, row))) == PAIRS


@pytest.mark.parametrize("size", [1, 2, 5, 15, 60, 400])
@pytest.mark.parametrize(
    ("heads", "relations", "tails"),
    [(range(14), range(55), range(14)), (range(99), range(25), range(99)),
     (range(900), range(3), range(900, 905)), (range(1), range(1), range(300))],
)  # fmt: skip
@pytest.mark.parametrize("names", [("{}", "{}"), ("e{}", "r{}")])
def test_head_relation_tail_needs_no_header(write, size, heads, relations, tails, names):
    draw, (entity, relation) = random.Random(size), names
    facts = [
        (
            entity.format(draw.choice(heads)),
            relation.format(draw.choice(relations)),
            entity.format(draw.choice(tails)),
        )
        for _ in range(size)
    ]
    assert triples(write("f.tsv", "\n".join(map("\t".join, facts)))) == facts


@pytest.mark.parametrize("header", ["Drug,Effect,Disease", "d.name,type(r),x.title"])
def test_a_telling_header_needs_few_rows(write, header):
    assert triples(write("f.csv", f"{header}\nAsp,treats,Flu")) == [("Asp", "treats", "Flu")]


def test_a_word_above_a_date_is_a_header(write):
    path = write("f.csv", "Wagen;Tat;Ort;Datum\nvan;visits;town;25.03.2024")
    assert triples(path) == [("van", "visits", "town")]


def test_ratings_without_a_header(write):
    draw = random.Random(0)
    rows = [(draw.randint(1, 20), draw.randint(1, 50), draw.randint(1, 5)) for _ in range(400)]
    lines = [f"{user}::{film}::{stars}::{978_300_000 + user}\n" for user, film, stars in rows]
    tables = read_tables(write("ratings.dat", "".join(lines)), options=ReadOptions(time=False))
    assert tables.weights.rows() == [
        (f"head:{u}", "related_to", f"tail:{f}", s) for u, f, s in rows
    ]


def test_a_title_above_numbers(write):
    assert triples(write("f.txt", "Links of gears\n1 2\n2 3\n"))[0] == ("1", "related_to", "2")


def test_a_lone_first_fact_stays_a_fact(write):
    path = write("f.csv", text("Heron,visits,Lake", "{h},{r},{t}"))
    assert triples(path) == [("Heron", "visits", "Lake"), *FACTS]


def test_close_readings_are_shown_with_options_that_give_them(cli, write):
    path = write("f.txt", text("", "{H} {T} {R}"))
    with pytest.raises(InputError, match="more than one way") as refusal:
        read(path)
    readings = [line.strip().split(": ") for line in str(refusal.value).split("\n")[1:]]
    assert len(readings) == 3
    for shown, flags in readings:
        words = shlex.split(flags)
        options = {flag[2:-7]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
        assert shown.startswith(f"({', '.join(triples(path, **options)[0])})")
    assert triples(path, head=1, tail=2, relation=3)[0] == tuple(str(NUMBER[n]) for n in FACTS[0])


@pytest.mark.parametrize("header", ["drug,target,relation,source", "source,target,relation,drug"])
def test_source_is_not_guessed_where_two_columns_could_be_the_head(write, header):
    rows = f"{header}\nA,COX1,inhibits,X\nB,COX2,inhibits,Y"
    with pytest.raises(InputError, match=r"(?s)--head-column drug.*--head-column source"):
        read(write("f.csv", rows))


@pytest.mark.parametrize(
    ("row", "flags"),
    [
        ("{h},w{R},{t},{r}", "relation-column how.*relation-column why"),
        ("{h},Ashjay,{t},{r}\n{t},Bogjay,{h},{r}", "tail-column why.*tail-column what"),
    ],
)
def test_unusual_titles_with_two_candidates_for_a_role_are_refused(write, row, flags):
    with pytest.raises(InputError, match=f"(?s){flags}"):
        read(write("f.csv", text("who,why,what,how", row)))


def test_both_ends_are_described_in_the_row(write):
    header = "relation,x_id,x_type,x_name,y_id,y_type,y_name\n"
    graph = read(
        write("f.csv", header + "treats,1,drug,Asp,1,disease,Flu\ntreats,2,drug,Ibu,1,disease,Flu")
    )
    assert graph.name(graph.facts, labels=True).rows() == [
        (d, "treats", "Flu") for d in ("Asp", "Ibu")
    ]
    assert graph.members("disease").tolist() == [graph.entities.find("Flu")]


@pytest.mark.parametrize(
    "last",
    ["Total,,,1234", "TOTAL:,,60 rows,", ",Grand total,,9", "(60 rows)", "\nSource: own survey"],
)
def test_a_total_is_no_entity(write, last):
    assert (
        triples(write("f.csv", text("head,relation,tail,weight", "{h},{r},{t},1") + last)) == FACTS
    )


def test_a_company_may_be_called_total(write):
    assert triples(write("f.csv", "Elf,part_of,Total\nTotal,founded_in,1924"))[1][0] == "Total"


@pytest.mark.parametrize(
    "rows",
    [
        "1  \t0\t22 \n22 \t0\t1  ",
        "head,relation,tail\n1,0,22.0\n22,0,1.0",
        "head;relation;tail\n1;0;22,0\n22;0;1,0",
    ],
)
def test_padding_and_decimals_are_no_part_of_an_id(write, rows):
    assert triples(write("f.txt", rows)) == [("1", "0", "22"), ("22", "0", "1")]


def test_a_version_keeps_its_decimal(write):
    assert triples(write("f.csv", "app,version,2.0\nlib,version,1.0"))[0][2] == "2.0"


def test_comment_that_names_the_columns_and_the_direction(write):
    path = write("f.txt", "# Undirected graph: x\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n# end\n")
    for options in (ReadOptions(), ReadOptions(head=1, tail=2)):
        tables = read_facts(path, options)
        assert tables.facts.rows() == [("0", "related_to", "1"), ("1", "related_to", "2")]
        assert tables.undirected == ["related_to"]
    assert triples(write("g.tsv", "#1 Again\tby\tAnn\nRain\tby\tBen"))[0][0] == "#1 Again"


@pytest.mark.parametrize(
    "rows",
    [
        "head,relation,tail,negated\na,r,b,\na,r,c,True",
        "Qualifier,head,relation,tail\n,a,r,b\nNOT,a,r,c",
        "head,relation,tail,label\na,r,b,1\na,r,c,0",
        "head,relation,tail,Correct\na,r,b,yes\na,r,c,NO",
        "a,r,b,1\na,r,c,-1",
        "a,r,b\na,NOT|r,c",
        "a,r,b\na,NEG_r,c",
        "head,relation,tail,verdict\na,r,b,accepted\na,r,c,rejected\na,r,d,\na,r,e,",
        "head,relation,tail,mood\na,r,b,affirmed\na,r,c,negated",
        "Subjekt,Prädikat,Objekt,correct\na,r,b,ja\na,r,c,nein",
    ],
)
def test_denied_rows_are_false(write, rows):
    tables = read_tables(write("f.csv", rows))
    assert (tables.facts.rows(), tables.false.rows()) == ([("a", "r", "b")], [("a", "r", "c")])
    assert any("1 row negated" in notice for notice in tables.notices)


@pytest.mark.parametrize("slip", ["maybe", "NaN"])
def test_a_row_that_is_neither_true_nor_false_is_named(write, slip):
    path = write("f.csv", f"head,relation,tail,label\na,r,b,1.0\na,r,c,0\na,r,d,{slip}")
    with pytest.raises(InputError, match=f"line 4.*'{slip}'"):
        read(path)
    assert len(triples(path, truth="none")) == 3


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("head,relation,tail,Confidence\na,r,b,0.5\na,r,c,", {}),
        ("head;relation;tail;weight\na;r;b;0,5\na;r;c;n/a", {}),
        ("head,relation,tail,km\na,r,b,.5\na,r,c,", {"weight": "km"}),
        ("a,r,b,0.5\na,r,c,", {}),
    ],
)
def test_weights_are_kept(write, rows, options):
    tables = read_tables(write("f.csv", rows), options=ReadOptions(**options))
    assert (tables.facts.height, tables.weights.rows()) == (2, [("a", "r", "b", 0.5)])


def test_own_results_are_no_weights_and_no_denials(write):
    tables = read_tables(write("f.csv", "head,relation,tail,probability,known\na,r,b,0.4,false"))
    assert (tables.facts.height, tables.weights.height, tables.false.height) == (1, 0, 0)


def test_undirected_rows_hold_both_ways(write):
    rows = "Source,Target,Type,Label\na,b,Undirected,r\na,b,Directed,s\nb,c,Undirected,s"
    tables = read_tables(write("f.csv", rows))
    assert tables.undirected == ["r"]
    assert tables.facts.rows()[1:] == [("a", "s", "b"), ("b", "s", "c"), ("c", "s", "b")]


@pytest.mark.parametrize(
    ("header", "ends"),
    [
        ("userId,movieId,rating", ("user:1", "movie:1")),
        ("SHOP_ID,SUPPLIER_ID,weight", ("shop:1", "supplier:1")),
        ("User-ID,ISBN,Book-Rating", ("user:1", "isbn:1")),
        ("guest,hotel,stars", ("guest:1", "hotel:1")),
        ("source,target,rating", ("1", "1")),
        ("user_id,friend_id,weight", ("1", "1")),
        ("user1,user2,weight", ("1", "1")),
    ],
)
def test_numbers_that_count_different_things(write, header, ends):
    assert triples(write("f.csv", f"{header}\n1,1,4\n1,2,3.5\n2,1,5"))[0][::2] == ends


def test_later_files_find_the_numbered_entities(write):
    graph = Graph.from_tables(read_tables(write("f.csv", "userId,movieId,rating\n1,2,4\n2,2,3")))
    for rows in (
        "head,relation,tail\n1,related_to,2",
        "user_id,item_id\n1,2",
        "1 2",
        "movieId,userId\n2,1",
    ):
        found = triples(write("g.txt", rows), id_spaces=id_spaces_of(graph))
        assert found == [("user:1", "related_to", "movie:2")]
    asked = triples(write("q.csv", "1,related_to,?"), id_spaces=id_spaces_of(graph))
    assert asked == [("user:1", "related_to", "?")]


def test_titles_that_contradict_a_models_numbering_keep_their_own(write):
    spaces = {"related_to": ("user", "movie")}
    found = triples(write("f.csv", "movieId,tagId\n1,2"), id_spaces=spaces)
    assert found == [("movie:1", "related_to", "tag:2")]


@pytest.mark.parametrize(
    ("train", "valid", "fact"),
    [
        ("doctor,ward\n1,1\n1,2\n2,1", "doctor,ward\n3,2", ("doctor:3", "related_to", "ward:2")),
        ("userId,movieId\n1,1\n1,2", "2,1,5", ("user:2", "related_to", "movie:1")),
        (text("", "{h},{t},{r}"), "Ashjay,Bogjay,mimics", ("Ashjay", "mimics", "Bogjay")),
    ],
)
def test_a_short_validation_file_is_read_as_the_training_file_is(write, train, valid, fact):
    train, valid = write("train.csv", train), write("valid.csv", valid)
    assert read_tables(train.parent).valid.rows() == [fact]
    assert read_tables(train, valid=valid).valid.rows() == [fact]


@pytest.mark.parametrize("row", ["{h},Mount {t},{r}", "/a/[{r};{h};Mount {t}],{r},{h},Mount {t}"])
def test_a_few_rows_whose_heads_are_never_tails(write, row):
    facts = [(BIRDS[n], "nests_near", BIRDS[n + 9]) for n in range(6)]
    assert triples(write("f.csv", text("", row, facts))) == [
        (h, r, f"Mount {t}") for h, r, t in facts
    ]


def test_a_known_relation_may_be_the_tail_of_a_new_one(write):
    found = triples(write("f.csv", "known_by,inverse_of,knows"), known_relations={"knows"})
    assert found == [("known_by", "inverse_of", "knows")]


def test_edges_without_their_source_are_no_wide_table(write):
    with pytest.raises(InputError, match="which is the tail"):
        read(write("f.csv", text("Target,Type,Kind,Id,Weight", "{t},Directed,{r},{i},1")))


def test_a_password_is_no_attribute(write):
    tables = read_tables(write("f.csv", "id,age,Passwort\na,7,hunter2"), need_facts=False)
    assert tables.attributes["value"].to_list() == ["7"]


def test_marked_literals_are_labels_and_attributes(write):
    rows = [
        "id\tnode1\tlabel\tnode2",
        "e1\tQ1\tP1\tQ2",
        "e2\tQ1\tlabel\t'Gent'@nl",
        "e3\tQ1\tlabel\t'Ghent'@en",
        "e4\tQ1\tP2\t^1970-01-11T00:00:00Z/11",
        "e5\tQ1\tP3\t+12Q7",
    ]
    graph = read(write("f.tsv", "\n".join(rows)))
    assert graph.name(graph.facts, labels=True).rows() == [("Ghent", "P1", "Q2")]
    assert graph.attributes.select("attribute", "number").rows() == [("P2", 10), ("P3", 12)]


def test_category_is_a_type_beside_type(write):
    path = write("n.tsv", "id\tcategory\tname\ttype\nG:1\tGene\tone\tSO:1\nH:1\tSign\ttwo\t")
    types = read_tables(path, need_facts=False).types.rows()
    assert types == [("G:1", "Gene"), ("H:1", "Sign"), ("G:1", "SO:1")]
