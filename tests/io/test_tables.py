import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_radar.errors import DataError, DataWarning
from keras_radar.io import read_csv

VALUES = np.arange(18).reshape(3, 6) * 1.5 + 0.25
LABELS = ["car", "pick up", "car"]
CLEAN = pd.DataFrame(VALUES).add_prefix("cell_").assign(label=LABELS).to_csv(index=False)


def read(tmp_path, text, *apart):
    (tmp_path / "a.csv").write_bytes(text.encode())
    return read_csv(tmp_path / "a.csv", apart)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",,\n,,,,,,,,\n\n"),
        "Range trial, 2024\nExported by the logger\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# " + CLEAN,
        "% Site: Kiel\n" * 70 + CLEAN.replace("\ncar", "\n# checked, twice\ncar") + "END\n",
        pd.read_csv(io.StringIO(CLEAN)).iloc[:, [3, 6, 0, 5, 1, 4, 2]].to_csv(index=False),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    variables = read(tmp_path, text)
    assert set(variables) == {"cell", "label"}
    np.testing.assert_array_equal(variables["cell"], VALUES)
    assert variables["label"].tolist() == LABELS


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("columns", [range(6), np.arange(6) * 0.1 - 0.2])
def test_a_header_of_numbers_is_no_sample(tmp_path, index, columns):
    table = pd.DataFrame(VALUES, columns=columns).assign(label=[2, 0, 1])
    variables = read(tmp_path, table.to_csv(index=index))
    np.testing.assert_array_equal(variables["values"], VALUES)
    assert variables["label"].tolist() == [2, 0, 1]


@pytest.mark.parametrize("place", [0, 6])
@pytest.mark.parametrize("labels", [["y", "n", "n"], [1, 2, 1]])
def test_labels_are_found_without_a_header(tmp_path, place, labels):
    table = pd.DataFrame(VALUES)
    table.insert(place, "label", labels)
    variables = read(tmp_path, table.to_csv(index=False, header=False))
    np.testing.assert_array_equal(variables["values"], VALUES)
    assert variables[f"column {place}"].tolist() == labels


def test_a_column_of_whole_numbers_is_named_by_its_place(tmp_path):
    text = "5,7,9,4,4,8,1\n6,3,2,9,9,1,2\n"
    assert list(read(tmp_path, text)) == ["values"]
    assert read(tmp_path, text, "-1")["-1"].tolist() == [1, 2]


def test_complex_numbers_of_numpy_and_matlab(tmp_path):
    variables = read(tmp_path, " (1.5e+00-2.0e+00j), 3 + 4i,0.5\n")
    assert variables["values"].tolist() == [[1.5 - 2j, 3 + 4j, 0.5]]


@given(
    st.lists(st.floats(-1e30, 1e30), min_size=6, max_size=6),
    st.sampled_from([",", ";", "\t", " ", "  "]),
    st.sampled_from([(2, 3), (3, 2), (6, 1)]),
)
def test_what_numpy_writes_is_read(tmp_path_factory, numbers, delimiter, shape):
    path = tmp_path_factory.mktemp("table") / "a.txt"
    np.savetxt(path, np.reshape(numbers, shape), delimiter=delimiter)
    np.testing.assert_allclose(read_csv(path)["values"], np.reshape(numbers, shape), 1e-14, 1e-300)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "is empty"),
        (CLEAN.replace("10.75", "n/a"), r"Line 3 .* column 1 .*'n/a'"),
        (CLEAN.replace("1.75", "", 1), r"Line 2 .* column 1 .*''"),
        (CLEAN.replace("10.75,12.25,", ""), "Line 3 .* has 5 values"),
        (CLEAN.replace("0.25,1.75,3.25,4.75,", ""), "Line 2 .* has 3 values"),
        ('c0,c1,c2\n"1,250.5",2,3\n"2,000.5",5,6\n', "'1,250.5'.*thousands separators"),
        ("1 250.5,2,3\n2 000.5,5,6\n", "'1 250.5'.*thousands separators"),
        (CLEAN + "Checked,3\n", "Line 5 .* has 2 values"),
        ("1,250;2,500;7\n3,750;9;8\n", "decimals or thousands"),
    ],
)
def test_a_faulty_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "a.csv").write_text(CLEAN.replace("car", "轿车"), encoding=encoding)
    with pytest.raises(DataError, match=r"a\.csv is not UTF-8 text\. Save the table as UTF-8\.$"):
        read_csv(tmp_path / "a.csv")


def test_a_quoted_line_break_stays_in_its_cell(tmp_path):
    variables = read(tmp_path, CLEAN.replace("pick up", '"pick\n\n# up"'))
    assert variables["label"].tolist() == ["car", "pick\n\n# up", "car"]


def test_a_row_that_is_commented_out_is_no_header_and_a_spreadsheets_error_no_comment(tmp_path):
    rows = "1.5,2.5,3.5\n7.5,5.5,6.5\n1.5,8.5,2.5\n"
    assert read(tmp_path, f"# 4.5,1.5,9.5\n{rows}")["values"][:, 1].tolist() == [2.5, 5.5, 8.5]
    with pytest.raises(DataError, match=r"Line 1 .*'#DIV/0!'"):
        read(tmp_path, f"#DIV/0!,1.5,9.5\n{rows}")


def test_row_numbers_that_r_leaves_out_of_the_header(tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN)).set_axis([1, 2, 3])
    variables = read(tmp_path, table.to_csv(sep=" ", index_label=False))
    np.testing.assert_array_equal(variables["cell"], VALUES)
    assert variables["label"].tolist() == LABELS


def test_a_row_of_totals_is_no_class(tmp_path):
    with pytest.warns(DataWarning, match="Line 4 .*'Total'"):
        variables = read(tmp_path, "label,c0,c1,c2\ncar,1,4,3\nvan,7,5,6\nTotal,8,7,9\n")
    assert variables["label"].tolist() == ["car", "van"]


@pytest.mark.parametrize("header", ["", "file,label\n", "Chips,Truth\nfile,label\n"])
def test_the_first_rows_of_a_list_are_no_title_for_their_lack_of_numbers(tmp_path, header):
    (path := tmp_path / "a.csv").write_text(f"{header}a.png,Airbus\nb.png,737\nc.png,Airbus\n")
    if not header:
        assert read_csv(path)["column 0"].tolist() == ["a.png", "b.png", "c.png"]
    else:
        assert read_csv(path)["label"].tolist() == ["Airbus", "737", "Airbus"]


def test_a_header_may_be_numbered_as_the_classes_are(tmp_path):
    (path := tmp_path / "a.csv").write_text("C,C1,C2,C3,C4,C5\nC,1,2,5,4,5\nD,1,7,3,4,5\n")
    assert read_csv(path, ["0"])["0"].tolist() == ["C", "D"]


def test_a_very_long_cell_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text(f"a,1,2\nb,1,3\n{'c' * 4097},1,4\n")
    with pytest.raises(DataError, match=r"Column 0 .* over 4,096 characters"):
        read_csv(path)
