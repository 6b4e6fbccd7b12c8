import zipfile

import numpy as np
import pytest
from scipy.io import netcdf_file, savemat

from halocline import InputError
from halocline.io.readers.curves import read_curve
from halocline.io.readers.tables import Column, read_table

CLEAN = [[10, 1500], [-170.5, -171]]
SEVERAL = [
    ["", "", "Mp in dB re 1 V/µPa"],
    ["freq", "Maker", "Maker"],
    ["Hz", "SN 12", "SN 123"],
    [10, -150, -170.5],
    [100, -151, ""],
    [1500, -152, -171],
    ["", "*with 15 dB of gain"],
]


def curve(tmp_path, text, choice=None):
    (tmp_path / "curve.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return np.round(read_curve(tmp_path / "curve.csv", choice), 2).tolist()


def workbook(path, rows):
    """OpenDocument, which takes the fewest lines to write."""

    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<d><table:table table:name="a">{body}</table:table></d>')
    return path


@pytest.mark.parametrize(
    "text",
    [
        "\t10\t\t-170.5\n\t1500\t\t-171\n",
        "10;G:-170.5\n1500;G:-171\n",
        "Centre frequency [kHz],Receive sensitivity (dB re 1 V/µPa)\n0.01,-170.5\n1.5,-171\n",
        "Checked at 1 kHz,by us\nFreq;OCV\nkHz;dB\n0,01;-170,5\n1,5;-171\n",
        "Checked at 1 kHz,by us\nFreq,Level\n10,-170.5\n1500,-171\nSigned,AB\n",
        "10 Hz  -170.5 dB\n1.5 kHz  -171 dB\n",
        "# Frequency (kHz)  Sensitivity (dB re 1 V/uPa)\n0.01  -170.5\n1.5  -171\n",
        "No,Sensitivity,Uncertainty (dB),Phase,Frequency_Hz\n1,-171,1,0,1500\n2,-170.5,1,0,10\n",
        "f,Sensitivity (dB re 1 V/Pa)\n10,-50.5\n1500,-51\n",
        "f,Sensitivity (mV/Pa)\n10,2.9854\n1500,2.8184\n",
        "Fréquence;Sensibilité (dB re 1 V/µPa)\r\n10;-170,5\r\n1500;-171\r\n".encode("cp1252"),
    ],
)
def test_every_kind_of_sheet_gives_the_clean_curve(tmp_path, text):
    assert curve(tmp_path, text) == CLEAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("freq,sensitivity\n10,-170,5\n20,-171,5\n", "line 2: 3 cells under 2 columns"),
        ("freq,sensitivity\n10,n/a\n20,-170\n30,-170\n", "line 2: .*not a plain number"),
        ("freq,sensitivity\n10,-170\n#DIV/0!,-170\n30,-170\n", "line 3: .*not a plain number"),
        ("freq (mhz),sensitivity\n1,-170\n2,-170\n", "megahertz or millihertz"),
        ("10,-170,-160\n20,-170,-160\n", "which column"),
        ("freq,TVR (dB)\n10,140\n20,141\n", "which column"),
        ("hello\n", "no rows"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"^curve\.csv.*{cause}"):
        curve(tmp_path, text)


@pytest.mark.parametrize("choice", ["123", "sn 123", "3"])
def test_a_workbook_of_several_hydrophones_asks_which(tmp_path, choice):
    path = workbook(tmp_path / "a.ods", SEVERAL)
    with pytest.raises(InputError, match=r"2 \(Maker SN 12\), 3 \(Maker SN 123\)"):
        read_curve(path)
    assert np.array(read_curve(path, choice)).tolist() == CLEAN


def test_any_table_may_be_a_workbook(tmp_path):
    path = workbook(tmp_path / "a.ods", [["Survey"], ["Label", "x (mm)"], [7, 1.234]])
    table = read_table(path, [Column("x (m)")])
    assert (table.numbers("x (m)").tolist(), table.texts("Label")) == ([0.001234], ["7"])


def test_a_curve_may_be_two_vectors_in_netcdf_or_matlab(tmp_path):
    with netcdf_file(tmp_path / "a.nc", "w") as file:
        file.createDimension("frequency", 3)
        for name, values in {"frequency": [1.5, 0.01, 9], "response": [-171, -170.5, -999]}.items():
            file.createVariable(name, "d", ("frequency",))[:] = values
        file.variables["frequency"].units, file.variables["response"].missing_value = "kHz", -999
    savemat(tmp_path / "a.mat", {"f": [10.0, 1500], "phase": [0.0, 1], "sens": [-170.5, -171]})
    for name in ("a.nc", "a.mat"):
        assert np.array(read_curve(tmp_path / name)).tolist() == CLEAN
