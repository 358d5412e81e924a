import gzip

import pytest

from sumsq.data.files import File, open_file, read
from sumsq.errors import DataError, OptionError

CLEAN = "g,y\nlow fat,1.5\nTémoin,2\nlow fat,-3.25\n"
ROWS = [("low fat", 1.5), ("Témoin", 2), ("low fat", -3.25)]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAME_TABLE = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": EUROPEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "a rule under the header": CLEAN.replace("g,y\n", "g,y\n---,---\n"),
    "a footnote above many empty rows": CLEAN + "Source: lab book\n" + ",\n" * 2000,
    "bars": CLEAN.replace(",", "|"),
    "declared separator": "sep=;\n" + EUROPEAN,
    "title with commas": "Trial 4, barn 2, 2024\n" + EUROPEAN,
    "notes above": "Author:,Ann\nYear:,2024\n,\n" + CLEAN,
    "comments": "# made by hand, in May\n" + CLEAN + "# the end\n",
    "padding": CLEAN.replace(",", " , ").replace("\n", ",,\n") + ",,,\n\n",
    "padded rows only": "g,y\n" + CLEAN[4:].replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "repeated header": CLEAN.replace("Témoin", "g,y\nTémoin"),
    "a footnote above a repeated header": CLEAN + "Source: lab book\ng,y\n",
    "units": CLEAN.replace("g,y\n", "g,y\n,(kg)\n"),
    "footnotes": CLEAN + "\nWeighed on Monday\nSource: lab book,\n",
    "a footnote with no line end": CLEAN + "Source: lab book",
    "write.table": '"g" "y"\n"1" "low fat" 1.5\n"2" "Témoin" 2\n"3" "low fat" -3.25\n',
    "aligned": ' g          y\n "low fat"  1,5\n Témoin     2\n "low fat" -3,25\n',
    "pandas index": ",g,y\n0,low fat,1.5\n1,Témoin,2\n2,low fat,-3.25\n",
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_ways_to_save_one_table(name, write, pairs):
    path = write(SAME_TABLE[name])
    assert pairs(path) == ROWS
    assert pairs(path.read_bytes()) == ROWS
    assert read(path).to_dict(as_series=False) == read(write(CLEAN)).to_dict(as_series=False)


@pytest.mark.parametrize(
    ("label", "encoding"),
    [("µg", "cp1252"), ("año", "cp1252"), ("−3", "utf-8"), ("ü", "utf-32"), ("😀", "utf-8-sig")],
)
@pytest.mark.parametrize("rows", [1, 20])
def test_encodings(label, encoding, rows, write, pairs):
    path = write(("g,y\n" + f"{label},1\n" * rows).encode(encoding))
    assert pairs(path) == [(label, 1)] * rows
    assert ["Windows-1252" in note for note in read(path).notes] == [True] * (encoding == "cp1252")


@pytest.mark.parametrize(("label", "encoding"), [("контроль", "cp1251"), ("έλεγχος", "cp1253")])
def test_other_encodings_are_never_guessed_without_a_word(label, encoding, write, pairs):
    path = write(f"g,y\n{label},1\n".encode(encoding))
    assert "encoding=" in read(path).notes[0]
    assert pairs(path, encoding=encoding) == [(label, 1)]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("g;y;x\na;1.234;0,5\nb;987;1\n", [1234, 987]),
        ("g;y;x\na;1,234;0,5\nb;987;1\n", [1.234, 987]),
        ('g,y,x\na,"1,234",0.5\nb,987,1\n', [1234, 987]),
        ("g,y\na,1.234\nb,987\n", [1.234, 987]),
        ("g\ty\na\t1.234\nb\t2.345\n", [1.234, 2.345]),
        ('g,y,x\na,1,"two\nlines"\nb,2,5" pot\n', [1, 2]),
    ],
)
def test_numbers(text, numbers, write, pairs):
    assert [y for _, y in pairs(write(text))] == numbers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("1,2\n3,4\n", "no header"),
        (CLEAN + "\nb,<0.5\n", "'y' has '<0.5' in line 6"),
        ("g,y\ns1,dead\ns2,1\ns3,2\n", "'dead' in line 2"),
        ('g,y\na,987\nb,"1,234"\n', "line 3.*decimal="),
        ("g;y\na;987\nb;1.234\n", "line 3.*decimal="),
        ("g,y\na,1\nb,2,5\nc,3\n", "line 3 has 3"),
        ("g,y,note\na,1,\nb,2,5,\nc,3,\n", "line 3 has 4"),
        ("g,y\n1,1,5\n2,2,5\n", "line 2 has 3"),
        ("g,x,y\na,1,1\nb,2\nc,3,3\n", "line 3 has 2"),
        ('g,y\na,1\n"b,2\nc,3\n', "quote opens in line 3"),
        ('g,y\n"a,1\nb,2\n"c",3\n', "quote opens in line 2"),
        ('g,y\na,1\n",2\n",3\n', "quote opens in line 3"),
        ("a,1\na,2\ng,y\nz,3\n", "data above its header"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
    ],
)
def test_refusals(text, message, write, pairs):
    with pytest.raises(DataError, match=message):
        pairs(write(text))


def test_a_level_called_total_is_data(write, pairs):
    assert len(pairs(write("g,y\nPart,1\nTotal,2\nPart,3\nTotal,4\n"))) == 4


def test_numbers_as_labels(write, pairs):
    text = "g;y\n0,5;1\n1,10;2\n1,1;3\n#N/A;4\n.;5\n"
    assert [g for g, _ in pairs(write(text))] == ["0.5", "1.10", "1.1", None, None]
    assert [g for g, _ in pairs(write("g,y\nNone,1\nnull,2\n3,3\n"))] == ["None", "null", "3"]


def test_which_columns_are_numeric(write):
    source = open_file(File(write("id,x,g\n007,1,a\n012,2,b\n120,oops,3\n")), ["x"])
    assert [source.is_numeric(name) for name in source.names] == [False, True, False]


def test_a_misspelt_name_still_finds_the_header(write):
    assert open_file(File(write("Trial\n\n" + CLEAN)), ["gg", "yy"]).names == ("g", "y")


def test_hints(write, pairs):
    path = write("g:y\nold:0\ng:y\nŁódź:1,234\n?:-99,0\n-99:n.d.\n".encode("cp1250"))
    hints = {"header": 3, "separator": ":", "decimal": ",", "encoding": "cp1250"}
    rows = pairs(path, missing=["?", "n.d.", -99], **hints)
    assert rows == [("Łódź", 1.234), (None, None), (None, None)]


@pytest.mark.parametrize(
    "hint",
    [
        *({"sheet": "a"}, {"header": 0}, {"header": 9}, {"separator": "::"}, {"decimal": ";"}),
        *({"encoding": "klingon"}, {"encoding": "hex"}, {"missing": [None]}),
    ],
)
def test_bad_hints(hint, write, pairs):
    with pytest.raises(OptionError, match=next(iter(hint))):
        pairs(write(CLEAN), **hint)
