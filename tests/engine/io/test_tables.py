import numpy as np
import pytest

from halocline.io.readers.tables import Column, read_rows, read_table

COLUMNS = [
    Column("Frequency (Hz)", aliases=("freq",)),
    Column("Sensitivity (dB)"),
    Column("Note", required=False),
]


def table_of(tmp_path, text):
    (tmp_path / "curve.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / "curve.csv", COLUMNS)


def curve(tmp_path, text):
    table = table_of(tmp_path, text)
    return [table.numbers(column.name).tolist() for column in COLUMNS[:2]]


@pytest.mark.parametrize(
    "text",
    [
        "Frequency (Hz),Sensitivity (dB)\n10,-170.5\n1500,-171\n",
        "\ufeffFrequency (Hz);Sensitivity (dB);;\r\n10;-170,5;;\r\n;;;\r\n1500;-171;;\r\n",
        "sep=;\rfreq_hz;SENSITIVITY\r10;-170,5\r1,5E+03;-171",
        'Hydrophone 7, May\n\n"Sensitivity [dB]", Frequency\n"−170,5", 10\n# recheck\n-171, 1500\n',
        "\tFreq\tSensitivity\n\t10\t-170.5\n\tFreq\tSensitivity\n\t1500.0\t-171\n",
        "  freq   sensitivity\n    10   -170.5\n  1500   -171\n",
        "10,-170.5\n1500,-171\n",
        "Frequency (kHz),Sensitivity\n0.01,-170.5\n1.5,-171\n",
        "freq;sensitivity\n[kHz];dB re 1 V/µPa\n0,01;-170,5\n1,5;-171\n".encode("cp1252"),
        "freq\tsensitivity\r\n10 Hz\t-170.5 dB\r\n1.5 kHz\t-171dB\r\n".encode("utf-16"),
        "# Hz dB\n10 -170,5\n1500 -171\n",
    ],
)
def test_every_way_of_saving_gives_the_clean_result(tmp_path, text):
    assert curve(tmp_path, text) == [[10, 1500], [-170.5, -171]]


def test_three_decimals_are_read_when_other_numbers_show_the_mark(tmp_path):
    assert curve(tmp_path, "freq;sensitivity\n1,500;-170,5\n") == [[1.5], [-170.5]]
    assert curve(tmp_path, "freq,sensitivity\n1.500,-170\n") == [[1.5], [-170]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('freq,sensitivity\n"1,500",-170\n', "line 2: .*could mean 1.5 or 1500"),
        ("freq;sensitivity\n1.500;-170,5\n", "line 2: .*could mean"),
        ("freq;sensitivity\n1.500;-170\n", "line 2: .*could mean"),
        ("freq,sensitivity\n10,-170,5\n", "line 2: 3 cells under 2 columns"),
        ("freq,sensitivity\n\n10,n/a\n", "line 3: .*Sensitivity.*not a plain number"),
        ("freq,sensitivity\n#DIV/0!,-170\n", "line 2: .*not a plain number"),
        ("freq,sensitivity\n10,1e999\n", "not a plain number"),
        ("freq,sensitivity\n10\n", "line 2: .*empty"),
        ('freq,sensitivity,note\n10,-170,"open\n20,-171,x\n', "quotation mark"),
        ("Frequency (rpm),sensitivity\n1,-170\n", "no column is named “Frequency \\(Hz\\)”"),
        ("freq,Frequency,sensitivity\n1,2,3\n", "two columns"),
        ("a,b\n1,2\n", "no header"),
        ("\n\n", "empty"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line_and_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"^curve\.csv.*{cause}"):
        curve(tmp_path, text)


def test_free_columns_stay_text(tmp_path):
    table = table_of(tmp_path, 'freq\tsensitivity\tLabel\n1\t2\t=1+1\n3\t4\t<b>x, "y"\n5\t6\n')
    assert (table.other_columns, "Note" in table) == (["Label"], False)
    assert table.texts("Label") == ["=1+1", '<b>x, "y"', ""]


@pytest.mark.parametrize("cell", ['"maybe" a ship', '"""maybe"" a ship"'])
def test_quotation_marks_survive_from_raven_and_from_a_spreadsheet(tmp_path, cell):
    table = table_of(tmp_path, f"freq\tsensitivity\tnote\n1\t2\t{cell}\n3\t4\tx\n")
    assert table.texts("Note") == ['"maybe" a ship', "x"]


def test_whole_numbers_are_checked(tmp_path):
    table = table_of(tmp_path, "freq,sensitivity\n1.0,2.5\n")
    assert table.integers("Frequency (Hz)").tolist() == [1]
    with pytest.raises(ValueError, match=r"line 2: .*whole number"):
        table.integers("Sensitivity (dB)")


def test_rows_without_a_header_keep_their_lines(tmp_path):
    (tmp_path / "labels.txt").write_text("1.5\t2\ta whale\n\n\\\t10\t20\n")
    rows = [(row.line, row.cells) for row in read_rows(tmp_path / "labels.txt")]
    assert rows == [(1, ("1.5", "2", "a whale")), (3, ("\\", "10", "20"))]


def test_fuzzed_tables_give_finite_numbers_or_a_named_refusal(tmp_path):
    rng, outcomes = np.random.default_rng(3), set()
    for _ in range(1000):
        text = list("Title\nfreq,sensitivity,note\n10,-170.5,a\n1500,-171,b\n")
        for place in rng.integers(0, len(text), rng.integers(1, 5)):
            text[place] = rng.choice([*',;\t "\n\r\0#.-e9µ', ""])
        try:
            outcomes.add(bool(np.isfinite(curve(tmp_path, "".join(text))).all()))
        except ValueError as error:
            outcomes.add(str(error)[:9])
    assert outcomes == {True, "curve.csv"}
