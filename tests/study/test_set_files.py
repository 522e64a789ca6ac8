import pytest

import satred

ORDERED = satred.example("ordered")


def compare_set_file(text, tmp_path, datasets=ORDERED):
    (tmp_path / "tool.csv").write_text(text, encoding="utf-8", newline="")
    return satred.compare(datasets, [], sets=tmp_path / "tool.csv").results


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\nd,e\n",
        "c; b; a\r\n\r\nd;e",
        "a b c\nd e\n",
        "{a, b, c}\n{d, e}\n",
        "\ufeffAttributes\na;b;c\nd;e\n",
        "dataset,attributes\nordered,a,b,c\nordered,d,e,\n,,,\n",
        'Results\n\nData set;Attributes;\nOrdered;"a,b,c";\nordered;d, e;\n',
        'attributes,dataset,time\n"a,b,c",ordered,1.5\nd e,ordered,2\nz,other,3\n',
        "dataset,attributes\nordered,\"['a', 'b', 'c']\"\nordered,\"['d', 'e']\"\n",
    ],
)
def test_supported_layouts_give_same_sets(text, tmp_path):
    rows = compare_set_file(text, tmp_path)
    assert [(row.heuristic, row.attributes) for row in rows] == [
        ("tool", ("a", "b", "c")),
        ("tool", ("d", "e")),
    ]


def test_names_with_spaces_and_commas(tmp_path):
    (tmp_path / "t.csv").write_text('cap shape,"x,y",seed,d\n0,0,0,0\n1,1,1,1\n1,1,1,1\n')
    for text, expected in ("cap shape\n", ("cap shape",)), ('seed,"x,y"\n', ("x,y", "seed")), ("{}\n", ()):
        assert compare_set_file(text, tmp_path, tmp_path / "t.csv")[0].attributes == expected


def test_invalid_set_gives_failed_run(tmp_path):
    rows = compare_set_file("heuristic,seed,attributes\nx,1,a;q\nx,2.0,\ny,NA,a\n", tmp_path)
    assert [(row.heuristic, row.seed, row.status) for row in rows] == [
        ("x", 1, "failed"),
        ("x", 2, "failed"),
        ("y", None, "ok"),
    ]
    assert "line 2: 'q' is not an attribute" in rows[0].error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n", "needs the header"),
        ("dataset,features\nordered,a\n", "no column 'attributes'"),
        ("dataset,attributes\nzoo,a\n", "it names 'zoo'"),
        ("dataset,seed,attributes\nordered,x,a\n", "line 2: the seed"),
        ("attributes,dataset\na,ordered,b\n", "more cells"),
        ("dataset,heuristic,attributes\nordered,minimum,a\n", "reserved"),
    ],
)
def test_malformed_file_is_rejected(text, message, tmp_path):
    with pytest.raises(satred.InputError, match=message):
        compare_set_file(text, tmp_path, [ORDERED, satred.example("cars")])


def test_names_with_full_width_characters_or_no_break_spaces_match(tmp_path):
    names = ("t\uff08C\uff09", "b\xa0c")
    (table_path := tmp_path / "table.csv").write_text(f"{','.join(names)},d\n1,1,y\n2,1,n\n1,2,n\n")
    (row,) = compare_set_file(",".join(names), tmp_path, table_path)
    assert (row.attributes, row.minimal) == (names, True)
