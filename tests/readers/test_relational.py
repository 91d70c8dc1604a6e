"""Folders of related tables, wide tables, and their mapping."""

import tomllib
from functools import partial

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kenner
from kenner.io import changes
from kenner.io.readers import read_tables
from kenner.io.readers.options import DETECT
from kenner.io.readers.relational.ids import entity_id, parts_of
from kenner.support.errors import InputError

CITIES = ["Graz", "Lyon", "Porto", "Cork", "Bern", "Turku"]
SHOP = {
    "customers": ["customerID,companyName,city,password"]
    + [f"C{chr(65 + i)},Firm {chr(65 + i)},{city},hunter{i}" for i, city in enumerate(CITIES)],
    "shippers": ["shipperID,name", "1,Swift", "2,Snail"],
    "staff": ["id,first_name,last_name,reports_to", "1,Ann,Lee,NULL", "2,Bo,Kim,1", "3,Cy,Lee,1"],
    "products": ["id,name,price", "1,Tea,2.5", "2,Jam,3.5", "3,Oil,9"],
    "orders": ["orderID,customerID,staff_id,shipVia,shipCity,placed,boxes"]
    + [
        f"{i + 1},C{chr(65 + i % 6)},{i % 3 + 1},{i % 2 + 1},{CITIES[i % 6] * (i != 7)},"
        f"2024-03-{i % 4 + 1:02},{i % 3 + 1}"
        for i in range(12)
    ],
    "order-lines": ["orderID,product_id,quantity", "1,1,5", "1,2,7", "2,1,1"],
}


def write(path, tables, separator=","):
    path.mkdir(exist_ok=True)
    for name, lines in tables.items():
        text = "\n".join(lines).replace(",", separator) + "\n"
        (path / f"{name}.csv").write_text(text, encoding="utf-8")
    return path


@pytest.fixture
def folder(tmp_path):
    return partial(write, tmp_path / "tables")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return kenner.read(write(tmp_path_factory.mktemp("shop"), SHOP))


def facts(graph):
    return set(graph.to_frame().rows())


def label(graph, entity):
    return graph.entities.shown[graph.entities.find(entity)]


def test_references_links_and_categories_are_facts(shop):
    graph = shop
    assert {fact for fact in facts(graph) if fact[0] in ("orders:2", "staff:2", "staff:1")} == {
        ("orders:2", "orders.customerID", "customers:CB"),
        ("orders:2", "orders.staff_id", "staff:2"),
        ("orders:2", "orders.shipVia", "shippers:2"),
        ("orders:2", "orders.shipCity", "city:Lyon"),
        ("orders:2", "order-lines", "products:1"),
        ("staff:2", "staff.reports_to", "staff:1"),
    }
    assert ("customers:CB", "customers.city", "city:Lyon") in facts(graph)
    assert not [fact for fact in facts(graph) if fact[:2] == ("orders:8", "orders.shipCity")]
    labels = [label(graph, own) for own in ("customers:CA", "staff:1", "orders:2", "city:Lyon")]
    assert labels == ["Firm A", "Ann Lee", "2", "Lyon"]
    assert graph.attribute(graph.entities.find("Tea"), "products.price") == "2.5"
    assert graph.relations.ids[graph.relations.find("shipCity")] == "orders.shipCity"
    assert graph.time_kind is None
    assert not graph.attributes["value"].str.contains("hunter").any()


def test_titles_empty_rows_separators_and_loose_files_change_nothing(shop, folder):
    twins = {name: ["Exported today", "", rows[0], "", *rows[:0:-1]] for name, rows in SHOP.items()}
    path = folder(twins, ";")
    assert facts(kenner.read(*path.iterdir())) == facts(shop)


def test_a_title_of_two_cells_is_no_header(shop, folder):
    twins = {name: [f"Table {name},as of March", "", *rows] for name, rows in SHOP.items()}
    assert facts(kenner.read(folder(twins))) == facts(shop)


def test_related_sheets_are_tables(shop, tmp_path):
    book = openpyxl.Workbook()
    for name, rows in SHOP.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row.split(","))
    book.save(tmp_path / "shop.xlsx")
    assert facts(kenner.read(tmp_path / "shop.xlsx")) == facts(shop)


def test_tables_of_one_name_are_joined_unless_their_rows_differ(folder, tmp_path):
    tables = {name: SHOP[name] for name in ("staff", "shippers")}
    first = folder(tables)
    assert "joined by their keys: shippers, staff." in kenner.read(first, first).notices[0]
    other = write(tmp_path / "other", tables | {"shippers": ["shipperID,name", "1,Ox", "2,Yak"]})
    with pytest.raises(InputError, match="'shippers', and the same keys"):
        kenner.read(first, other)


def test_a_role_refers_to_the_table_that_has_its_values(folder):
    follows = ["follower_id,followed_id", "1,2", "1,3", "2,3", "3,1"]
    graph = kenner.read(folder({"staff": SHOP["staff"], "follows": follows}))
    assert ("staff:1", "follows", "staff:3") in facts(graph)


def test_a_shifted_row_is_bad_after_a_spreadsheet_padded_the_others(folder):
    padded = [f"{row}," for row in SHOP["products"]]
    with pytest.raises(InputError, match=r"products\.csv, line 5"):
        kenner.read(folder(SHOP | {"products": [*padded, "4,Salt, coarse,1.5"]}))


def test_a_shifted_row_is_bad_even_if_its_last_cell_is_empty(folder):
    path = folder(SHOP | {"products": [*SHOP["products"], "4,Salt, coarse,"]})
    with pytest.raises(InputError, match=r"products\.csv, line 5.*--skip-bad-rows"):
        kenner.read(path)
    assert "products:4" not in kenner.read(path, skip_bad_rows=True).entities.ids


def test_a_composite_reference_is_inferred(folder):
    tables = {
        "rooms": ["building_id,room_no,name", "1,1,Hall", "1,2,Lab", "2,1,Attic"],
        "talks": ["id,title,building_id,room_no", "1,Ants,1,2", "2,Bees,2,1", "3,Cats,2,"],
    }
    assert {fact for fact in facts(kenner.read(folder(tables))) if "talks" in fact[0]} == {
        ("talks:1", "talks.building_id+room_no", "rooms:1/2"),
        ("talks:2", "talks.building_id+room_no", "rooms:2/1"),
    }


def test_ratings_tags_and_ids_that_pandas_wrote_as_floats(folder):
    tables = {
        "movies": ["movieId,title", "1,Jaws", "2,Heat"],
        "users": ["user_id,name,favourite_movie_id", "1,Ann,2.0", "2,Bo,"],
        "ratings": ["user_id,movieId,rating", "1,1,4.5", "2,1,1"],
        "genres": ["movieId,genre", "1,thriller", "1,horror", "2,thriller"],
    }
    graph = kenner.read(folder(tables))
    assert sorted(graph.weights) == [1, 4.5]
    assert facts(graph) >= {
        ("users:1", "ratings", "movies:1"),
        ("movies:1", "genres", "genre:horror"),
        ("users:1", "users.favourite_movie_id", "movies:2"),
    }


def test_na_among_codes_is_a_value(folder):
    rows = [f"{i},{code}" for i, code in enumerate(["NA", "ZA", "NA", "ZA", ""])]
    assert ("farms:0", "farms.country", "country:NA") in facts(
        kenner.read(folder({"farms": ["id,country", *rows]}))
    )


@pytest.mark.parametrize("key", ["id", "PassengerId", None])
def test_one_wide_table(tmp_path, key):
    frame = pl.DataFrame(
        {
            "port": ["Cork", "Brest", None, "Cork"] * 5,
            "fare": [i + 0.5 for i in range(20)],
            "sex": ["f", "m"] * 10,
            "deck": [*"AABBC"] * 4,
        }
    )
    (frame.with_row_index(key, 1) if key else frame).write_csv(path := tmp_path / "ship.csv")
    graph = kenner.read(path)
    assert len(graph.facts) == 55
    assert ("ship:2", "ship.port", "port:Brest") in facts(graph)


def test_nodes_and_edges_stay_a_graph(folder):
    tables = {
        "people": ["id,name,firm_id", "a,Ann,f", "b,Bo,f"],
        "firms": ["id,name", "f,Acme"],
        "links": ["source,type,target", "a,knows,b", "b,owns,f"],
    }
    assert facts(kenner.read(folder(tables))) == {("a", "knows", "b"), ("b", "owns", "f")}


def test_what_inspect_prints_is_a_mapping_that_can_be_edited(shop, folder, cli, tmp_path):
    path, file = folder(SHOP), tmp_path / "mapping.toml"
    printed = cli("inspect", path).out
    file.write_text(printed)
    graph = kenner.read(path, mapping=file)
    assert graph.mapping == tomllib.loads(printed)
    assert facts(graph) == facts(shop)

    file.write_text('[orders]\nkey = ["orderID"]\ncategories = {placed = "day"}')
    graph = kenner.read(path, mapping=file)
    assert graph.relations.ids.to_list() == ["orders.placed"]
    assert any("shippers.csv" in notice for notice in graph.notices)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[orders", "not valid TOML"),
        ("orders = 1", "must be a section"),
        ("[orders]\nkeys = []", "'keys' is not known"),
        ('[orders]\nkey = "orderID"', r'key = \["name"'),
        ('[orders]\nkey = ["nope"]', "no column 'nope'"),
        ('[orders]\nreferences = [{columns = ["a"], table = "x", to = ["a"]}]', "refers to 'x'"),
        ('[orders]\nreferences = ["a"]', "write it as references"),
        ('[orders]\nlink = ["a", "b"]', "exactly two"),
        ('[orders]\ncategories = {shipCity = "orders"}', "name of a table"),
        ('[elsewhere]\nkey = ["id"]', "is for the tables elsewhere"),
    ],
)
def test_a_faulty_mapping_is_refused(folder, tmp_path, text, complaint):
    (file := tmp_path / "mapping.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        kenner.read(folder(SHOP), mapping=file)


def updated(graph, source):
    return changes.add(graph, read_tables(source, options=changes.suited(DETECT, graph)))


def test_an_update_follows_the_models_mapping_and_replaces_changed_cells(shop, tmp_path):
    graph, file = shop, tmp_path / "today.csv"
    file.write_text(f"{SHOP['orders'][0]}\n2,CB,2,2,Cork,,2\n13,CA,NULL,1,Oslo,,1\n")
    after = facts(updated(graph, file))
    assert facts(graph) - after == {("orders:2", "orders.shipCity", "city:Lyon")}
    assert after - facts(graph) == {
        ("orders:2", "orders.shipCity", "city:Cork"),
        ("orders:13", "orders.customerID", "customers:CA"),
        ("orders:13", "orders.shipVia", "shippers:1"),
        ("orders:13", "orders.shipCity", "city:Oslo"),
    }


def test_an_update_counts_the_facts_of_deleted_rows_and_emptied_cells(shop, tmp_path, caplog):
    header, _, second, *rest = SHOP["orders"]
    (file := tmp_path / "orders.csv").write_text(
        "\n".join([header, second.replace("Lyon", ""), *rest])
    )
    assert facts(updated(shop, file)) == facts(shop)
    assert "no longer have stay in the model: 5," in caplog.text


def test_rows_without_a_key_cannot_be_updated(folder):
    path = folder(
        {"birds": ["kind,isle,mass,wing", *["tern,Mull,1.5,2.5", "gull,Skye,2.5,3.5"] * 5]}
    )
    with pytest.raises(InputError, match="without a key"):
        updated(kenner.read(path), path)


@given(st.lists(st.text("a/%2F5:", min_size=1), min_size=1, max_size=3))
def test_an_id_gives_its_key_back(key):
    entity = entity_id("t", [pl.Series([part]) for part in key])[0]
    assert parts_of(entity, "t", len(key)) == key
