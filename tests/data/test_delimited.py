import random

import pytest

from satred.data.io import text
from satred.errors import InputError
from tests.data.samples import TABLES, WEATHER, get_cell_values

CLEAN_CSV = TABLES["t.csv"]
SEMICOLONS = CLEAN_CSV.replace(",", ";")
HEADER, BODY = CLEAN_CSV.split("\n", 1)

VARIANTS = {
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": CLEAN_CSV.replace("30.5", '"30,5"'),
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "spaces": CLEAN_CSV.replace(",", "   "),
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n" for line in [HEADER, "---,---,---", *BODY.split()]
    ),
    "byte-order mark": "\ufeff" + CLEAN_CSV,
    "utf-16": CLEAN_CSV.encode("utf-16"),
    "utf-32": CLEAN_CSV.encode("utf-32"),
    "old Mac line ends": CLEAN_CSV.replace("\n", "\r"),
    "doubled carriage returns": CLEAN_CSV.replace("\n", "\r\r\n"),
    "no final line end": CLEAN_CSV.rstrip(),
    "title": "Weather\n" + CLEAN_CSV,
    "title with a comma": "Weather, May\n\n" + CLEAN_CSV,
    "title with a comma over semicolons": "Weather, May, 2020\n" + SEMICOLONS.replace(".", ","),
    "padded titles": "Weather,,\nExported,today,\n,,\n" + CLEAN_CSV,
    "comments": "# Source: a, b, c\n# Today\n" + CLEAN_CSV,
    "commented header": "# " + CLEAN_CSV,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "blank rows": "\n" + CLEAN_CSV.replace("no\n", "no\n\n  \n,,\n") + ",,\n\n",
    "trailing columns": CLEAN_CSV.replace("\n", ",,\n"),
    "trailing delimiter below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing delimiter in the header": HEADER + ",\n" + BODY,
    "leading column": "".join(f",{line}\n" for line in CLEAN_CSV.split()),
    "padding": CLEAN_CSV.replace(",", " ,  ").replace("\n", " \n"),
    "padding with tabs": CLEAN_CSV.replace(",", ",\t"),
    "padded quotes": CLEAN_CSV.replace("sun", ' "sun" ').replace("yes", '"yes" '),
    "other spellings of numbers": CLEAN_CSV.replace("rain,12", "rain,1.2e1").replace("7", "+7.00"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_file_variants_give_the_same_table(read_content, variant):
    assert get_cell_values(read_content(VARIANTS[variant])) == WEATHER


def test_detected_options_are_noted(read_content):
    assert read_content(CLEAN_CSV).notes == ()
    notes = " ".join(read_content(("Météo\n" + VARIANTS["decimal commas"]).encode("cp1252")).notes)
    assert all(option in notes for option in ("--encoding", "--skip-lines", "--delimiter", "--decimal"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_tiny_files_in_each_encoding(write_file, encoding):
    cell_texts = [*"a1?é€Ñ½Åœ±", "Größe", "café", "naïve", "µg", "°C", "São", "{a;b}"]
    cell_texts += [] if encoding == "cp1252" else ["温度", "цена", "łódź", "😀"]
    generator = random.Random(1)
    for _ in range(150):
        content = ",".join(generator.choices(cell_texts, k=generator.randint(1, 4))) + "\n"
        assert text.read_text(str(write_file(content.encode(encoding)))).head == content


def test_options_override_detection(read_content):
    assert get_cell_values(read_content("łódź\nż\n".encode("cp1250"), encoding="cp1250", format="csv")) == {
        "łódź": ["ż"]
    }
    assert get_cell_values(read_content("a;b:c\np;q:r\n", delimiter=":")) == {"a;b": ["p;q"], "c": ["r"]}
    assert get_cell_values(read_content("p,q,r\n" + CLEAN_CSV, skip_lines=1)) == WEATHER
    assert get_cell_values(read_content("5,3\n1,2\n", skip_lines=0)) == {"5": [1], "3": [2]}
    assert get_cell_values(read_content("p,,\n1,2,3\n", no_header=True)) == {
        "a1": ["p", "1"],
        "a2": [None, 2],
        "a3": [None, 3],
    }
    assert get_cell_values(read_content("a;b\n1.234;1\n999;1\n", decimal=","))["a"] == [1234, 999]


def test_names_keep_their_text(read_content):
    names = ["a,b", 'say "hi" ', "two\nlines", "x<=1", "温度", "{a,b}"]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
    assert list(get_cell_values(read_content(header + "\n1,1,1,1,1,1\n"))) == [name.strip() for name in names]


def test_cells_may_contain_other_delimiters(read_content):
    assert get_cell_values(read_content("a,b;c,d\np,q;r,s\n")) == {"a": ["p"], "b;c": ["q;r"], "d": ["s"]}
    assert get_cell_values(read_content("a, kg;b, m\n1,5;2,5\n1,5;3,5\n1,5;1,5\n"))["b, m"] == [2.5, 3.5, 1.5]
    assert get_cell_values(read_content('"a","b;c"\n"p","q;r"\n')) == {"a": ["p"], "b;c": ["q;r"]}


def test_unquoted_sets_stay_in_one_cell(read_content):
    unquoted = "a,b\n{p,q},1\n{p},2\n{p,q,r},2\n"
    assert get_cell_values(read_content(unquoted)) == get_cell_values(
        read_content(unquoted.replace("{", '"{').replace("}", '}"'))
    )
    assert get_cell_values(read_content(unquoted))["a"] == [frozenset("pq"), frozenset("p"), frozenset("pqr")]


def test_blank_rows_add_no_value(read_content):
    assert get_cell_values(read_content("a,b\n1,-\n,\n2,3\n", missing_marks="-")) == {
        "a": [1, 2],
        "b": [None, 3],
    }


def test_a_name_that_starts_like_a_comment(read_content):
    assert get_cell_values(read_content("# of legs,name\n4,cat\n")) == {"# of legs": [4], "name": ["cat"]}
    assert get_cell_values(read_content("# legs,name\nfour,cat\n", skip_lines=0)) == {
        "# legs": ["four"],
        "name": ["cat"],
    }


def test_one_column_and_numbered_columns(read_content):
    assert get_cell_values(read_content("colour\nred\ndark red\n", format="csv")) == {
        "colour": ["red", "dark red"]
    }
    assert get_cell_values(read_content(",0,1\n0,5,6\n1,5,7\n")) == {"0": [5, 5], "1": [6, 7]}


def test_an_empty_row_of_a_cross_table_is_an_object(read_content):
    assert get_cell_values(read_content("a,b\nx,\n,\n,x\n")) == {"a": ["x", ".", "."], "b": [".", ".", "x"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN_CSV + "sun,1\n", "line 6: 2 cells"),
        (CLEAN_CSV + "sun,1,5,no\n", "line 6: 4 cells"),
        ("sky,heat\n" + BODY, "line 2: 3 cells"),
        (CLEAN_CSV.replace("no", '"no', 1), "line 3.*quotation mark"),
        ("a,b,a\n1,2,3\n", "more than one column is named 'a'"),
        ('a,b\n1,"' + "x" * 200_000 + '"\n', "line 2.*characters in a cell"),
        ("# legs,name\nfour,cat\n", "line 1.*a comment or a column's name"),
        ("a,,c\n1,2,3\n", "column 2 has no name"),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", "`no_header=True`"),
        (CLEAN_CSV + CLEAN_CSV, "line 6: the header is repeated"),
        (HEADER + "\n,deg C,\n" + BODY, "line 2.*units"),
        (CLEAN_CSV + "Total,61.5,\n", "line 6.*sums"),
        (CLEAN_CSV + ",,\nSource: me,,\n", "line 7.*remark"),
        ("a,b\nx,\n,x\n,\n", "line 4.*without crosses"),
    ],
    ids=lambda value: value[:30],
)
def test_ambiguous_files_are_rejected(read_content, content, message):
    with pytest.raises(InputError, match=message):
        read_content(content)


def test_lines_are_counted_across_blocks(read_content, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_SIZE", 40)
    assert read_content(HEADER + "\r\n" + BODY.replace("\n", "\r\n") * 50).row_count == 200
    with pytest.raises(InputError, match="line 212:"):
        read_content("title\n" * 10 + HEADER + "\n" + BODY * 50 + "odd\n", skip_lines=10)
    with pytest.raises(InputError, match="line 101:"):
        read_content("1 2\n" * 100 + "x\n", "t.dat")


@pytest.mark.parametrize(
    "content",
    [
        "63,M,145,yes\n67,M,160,no\n41,F,130,yes\n",
        "63,male,typical,145,t\n67,male,silent,160,f\n41,female,silent,130,t\n",
        "sunny,hot,high,no\nsunny,hot,normal,yes\nrain,mild,high,yes\nrain,cool,normal,no\n",
        "5.1,3.5,4.4,setosa\n7.0,3.2,4.7,versicolor\n6.3,3.3,6.0,virginica\n",
        "x1;5,1;M\nx2;7,5;F\nx3;6,3;M\n",
    ],
)
def test_data_row_is_rejected_as_header(read_content, content):
    with pytest.raises(InputError, match="`no_header=True`"):
        read_content(content)
    assert read_content(content, no_header=True).row_count == content.count("\n")


@pytest.mark.parametrize(
    "content",
    [
        "country,1990,2000,2010\nPeru,3,4,5\nChad,1,2,2\n",
        "sample,4000.5,3990.5,class\ns,0.1,0.2,u\nt,0.3,0.1,v\n",
        "a,b,c\na,b,c1\nb,a,c\n",
        "basket,milk,bread\np,milk,\nq,,bread\n",
        "age,2,5,3\n30,1,0,1\n40,0,1,1\n",
    ],
)
def test_a_header_may_have_numbers_and_values(read_content, content):
    assert read_content(content).row_count == 2


def test_row_names_without_header_cell_are_reported(read_content):
    with pytest.raises(InputError, match="as R writes it"):
        read_content('"a" "b" "d"\n"1" 1 2 "x"\n"2" 1 3 "y"\n')
