"""A text file as people save or type it gives the same table as a clean one."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from engine.errors import FourfoldError
from engine.settings import Settings
from engine.tables.files import blocks, delimited
from engine.tables.read import read_path, read_table
from tests.said import refused

HEADER = "income,ratio,region,late\n"


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def read(content, **options):
    return read_table(content.encode(), "table.csv", Settings(**options))


def with_line(content, position, line):
    lines = content.splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]]) + "\n"


@pytest.fixture(params=["one block", "many blocks", "as if wide"])
def _any_size(request, monkeypatch):
    """Long files and wide ones take other routes through the reader, so every case takes all three."""
    if request.param == "as if wide":
        monkeypatch.setattr(blocks, "_MOST_ARROW_COLUMNS", 1)
    if request.param != "one block":
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
        monkeypatch.setattr(delimited, "_BYTES_A_COLUMN", 1)


pytestmark = pytest.mark.usefixtures("_any_size")

SAME = {
    "clean": text,
    "semicolons": lambda f: text(f, sep=";"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "tabs and decimal commas": lambda f: text(f, sep="\t", decimal=","),
    "pipes": lambda f: text(f, sep="|"),
    "double pipes": lambda f: text(f).replace(",", "||"),
    "colons": lambda f: text(f, sep=":"),
    "spaces": lambda f: text(f, sep=" "),
    "aligned": lambda f: f.to_string(index=False),
    "separator line": lambda f: "sep=;\n" + text(f, sep=";"),
    "padded": lambda f: text(f).replace(",", " , "),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "padded and quoted": lambda f: text(f, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "single quotes": lambda f: text(f, quoting=csv.QUOTE_NONNUMERIC, quotechar="'"),
    "whole lines in quotes": lambda f: "".join(f'"{line}"\n' for line in text(f).split()),
    "windows": lambda f: "\ufeff" + text(f, lineterminator="\r\n"),
    "old mac": lambda f: text(f, lineterminator="\r"),
    "doubled carriage returns": lambda f: text(f, lineterminator="\r\r\n"),
    "no last line end": lambda f: text(f).rstrip(),
    "end-of-file mark": lambda f: text(f) + "\x1a",
    "empty rows": lambda f: "\n" + with_line(with_line(text(f), 30, ""), 20, ",,,") + ",,,\n" * 60,
    "empty columns": lambda f: "".join(f",{line},,\n" for line in text(f).splitlines()),
    "separator after each row": lambda f: HEADER + text(f, header=False, lineterminator=",\n"),
    "pandas index": lambda f: text(f, index=True),
    "shuffled index": lambda f: text(f.set_axis(np.random.default_rng(0).permutation(500)[:80]), index=True),
    "R row names": lambda f: text(f, index=True, index_label=False, sep=" ", quoting=csv.QUOTE_NONNUMERIC),
    "NumPy header": lambda f: "# " + text(f, sep=" "),
    "money": lambda f: text(f.assign(income=f.income.map("${:,.2f}".format), ratio=f.ratio.map("{:.1%}".format))),
}


@pytest.mark.parametrize("way", SAME)
def test_ways_of_saving_change_nothing_and_need_no_note(way, loans, assert_loans):
    assert_loans(read(SAME[way](loans)))


SKIPPED = {
    "title": lambda t: "Loan book, third quarter\n\n" + t,
    "padded title": lambda t: "Loan book,,,\n,,,\n" + t,
    "title as wide as the table": lambda t: "Loans, third quarter, all regions, draft\n" + t,
    "export details": lambda t: "Exported,2024-01-31\nRows,80\nBy,accounts\n\n" + t,
    "long preamble": lambda t: "# a remark about the instrument\n" * 90 + t,
    "group names": lambda t: "Money,Money,Place,Outcome\n" + t,
    "units": lambda t: with_line(t, 1, "USD,%,,"),
    "units in brackets": lambda t: with_line(t, 1, "(dollars),(share),(name),(flag)"),
    "repeated header": lambda t: with_line(t, 25, HEADER.strip()),
    "comment": lambda t: with_line(t, 25, "# second batch"),
    "heading": lambda t: with_line(t, 25, "Second batch,,,"),
    "total": lambda t: t + "Total,8.1,,\n",
    "total under labels": lambda t: t + "3600000,8.1,Total,\nAverage,0.1,,\n",
    "unnamed total": lambda t: t + "\n3600000,8.1,,\n",
    "footnotes": lambda t: t + "\nSource: the loan book\nAmounts in dollars, before tax\n(80 rows)\n",
    "markdown": lambda t: with_line("".join(f"| {x.replace(',', ' | ')} |\n" for x in t.split()), 1, "|---" * 4 + "|"),
}


@pytest.mark.parametrize("way", SKIPPED)
def test_rows_that_are_not_data_are_left_out_with_a_note(way, loans, assert_loans):
    assert_loans(read(SKIPPED[way](text(loans))), "skipped_rows")


def test_lines_count_every_row_of_the_file(loans):
    table = read("Title\n\n" + with_line(text(loans), 21, ""))
    assert table.lines.tolist() == [*range(4, 24), *range(25, 85)]
    assert (table.detected.header_row, table.detected.separator, table.detected.decimal) == (3, ",", ".")


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}])
def test_without_a_header_columns_are_numbered(options, loans, assert_loans):
    table = read(text(loans, header=False, **options))
    assert_loans(table, "no_header", names=["column_1", "column_2", "column_3", "column_4"])
    assert table.detected.header_row == 0


@pytest.mark.parametrize("header", [True, False])
def test_a_table_of_words_alone_shows_whether_it_has_a_header(header, loans):
    table = read(text(loans[["region", "late"]], header=header))
    assert len(table) == 80
    assert list(table.frame) == (["region", "late"] if header else ["column_1", "column_2"])


def test_a_first_row_with_blanks_or_a_stray_word_is_still_data(loans):
    for first in ["?,,east,no", "oops,0.3,east,no", "41000.5,0.3,south,maybe"]:
        assert len(read(first + "\n" + text(loans, header=False))) == 81
        assert len(read(with_line(text(loans), 1, first))) == 81


@pytest.mark.parametrize("title", ["", "Ward 3,morning round\n\n"])
@pytest.mark.parametrize("labels", [("yes", "no"), ("ill", "well")])
@pytest.mark.parametrize("names", [["weight", "ill"], ["id", "weight", "ill"]])
def test_a_word_atop_the_only_column_of_numbers_does_not_make_its_row_the_header(title, labels, names):
    rows = [[f"P{i}", f"{50 + i * 7 % 31}.5" if i else "refused", labels[i % 3 // 2]] for i in range(60)]
    table = read(title + "".join(",".join(row[-len(names) :]) + "\n" for row in [names, *rows]))
    assert (list(table.frame), len(table)) == (names, 60)


@pytest.mark.parametrize("names", [["400", "402", "404", "kind"], ["2021", "2022", "2023", "2024"], list("0123")])
def test_columns_may_be_named_by_numbers(names, loans):
    frame = loans.assign(region=loans.ratio * 2).set_axis(names, axis=1)
    table = read(text(frame))
    assert (list(table.frame), len(table)) == (names, 80)


def test_a_class_may_share_its_columns_name(loans):
    assert list(read(text(loans.replace({"yes": "late"}))).frame) == list(loans)


def test_repeated_names_are_told_apart():
    table = read("x,x,x_2,x\n1.5,2,3,a\n4,5,6,b\n")
    assert table.frame.iloc[0].to_dict() == {"x": 1.5, "x_3": 2, "x_2": 3, "x_4": "a"}
    assert [note.code for note in table.notes] == ["renamed_columns"]


def test_ragged_rows_are_mended_or_left_out_but_never_shifted(loans):
    content = with_line(text(loans), 20, "100.5,0.2,east")
    content = with_line(content, 21, "39,288.57,0.3,west,no")
    table = read(with_line(content, 22, "200.5,0.4,west,yes,check this"))
    rows = table.frame.set_index(table.lines)
    assert rows.loc[21].isna().tolist() == [False, False, False, True]
    assert 22 not in rows.index
    assert rows.loc[23].tolist() == [200.5, 0.4, "west", "yes"]
    assert sorted(note.figures["lines"] for note in table.notes if note.code == "ragged_rows") == [[21], [22], [23]]


def test_unquoted_decimal_commas_between_commas_are_refused(loans):
    with refused(4, 6):
        read(text(loans).replace(".", ","))


def test_an_unclosed_quote_swallows_no_rows(loans):
    table = read(with_line(text(loans), 20, '100.5,0.2,east,"no'))
    assert len(table) == 81
    assert set(table.frame["late"]) == {"no", "yes"}
    assert table.notes[0].figures["lines"] == [21]


@pytest.mark.parametrize("options", [{}, {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_NONNUMERIC}])
def test_quoted_cells_keep_separators_quotes_and_line_breaks(options, loans):
    frame = loans.replace({"east": 'the "far" east,\nby the sea'})
    table = read(text(frame, **options))
    assert table.frame["region"].tolist() == frame["region"].tolist()
    assert table.lines.tolist() == list(range(2, 82))


def test_aligned_cells_may_hold_single_spaces(loans):
    frame = loans.replace({"east": "far east"})
    rows = [list(frame), *frame.to_numpy().tolist()]
    table = read("\n".join("".join(f"{cell!s:<12}" for cell in row) for row in rows))
    assert table.frame.to_numpy().tolist() == frame.to_numpy().tolist()


def test_aligned_text_may_have_blank_cells_and_names_of_two_words(loans):
    frame = loans.assign(ratio=loans.ratio.where(loans.index % 9 > 0)).rename(columns={"ratio": "debt ratio"})
    table = read(frame.to_string(na_rep=""))
    np.testing.assert_array_equal(table.frame["debt ratio"], frame["debt ratio"])
    assert (table.frame["late"].tolist(), table.notes) == (frame["late"].tolist(), ())


def test_a_last_row_of_bare_sums_is_left_out_but_a_sparse_one_is_kept(loans, assert_loans):
    assert_loans(read(text(loans) + f"{loans.income.sum():.2f},{loans.ratio.sum():.3f},,\n"), "skipped_rows")
    for last in ("100.5,0.2,,", "100.5,,,maybe"):
        assert len(read(text(loans) + last)) == 81


def test_a_stray_word_far_down_is_blank_and_its_row_is_named(loans):
    table = read(with_line(text(loans), 35, "pending,0.2,east,no"))
    assert np.flatnonzero(table.frame["income"].isna()).tolist() == [34]
    assert [(note.code, note.column) for note in table.notes] == [("stray_values", "income")]
    assert (table.notes[0].labels, table.notes[0].figures["lines"]) == (("pending",), [36])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-8-sig"])
def test_unicode_encodings(encoding, loans, assert_loans):
    names = ["소득", "比率", "région", "late"]
    assert_loans(read_table(text(loans.set_axis(names, axis=1), sep="\t").encode(encoding)), names=names)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Größe Verhältnis Süd"),
        ("cp1252", "revenu durée région"),
        ("cp1252", "año razón país"),
        ("cp1252", "€ µg São"),
        ("cp1252", "income ratio Café"),
        ("cp1250", "dochód wskaźnik Łódź"),
        ("cp1250", "příjem poměr Plzeň"),
        ("cp1251", "доход доля Москва"),
        ("cp1251", "income ratio нет"),
        ("cp1253", "εισόδημα λόγος Αθήνα"),
        ("cp1254", "maaş oranı İzmir"),
        ("cp949", "소득 비율 서울"),
        ("cp949", "income ratio 부산"),
        ("cp949", "꽃받침 꽃잎 품종"),
        ("cp932", "収入 比率 東京"),
        ("cp932", "年齢 スコア はい"),
        ("cp936", "每月收入 负债比率 北京市朝阳区"),
        ("cp936", "年龄 负债 上海"),
        ("cp936", "income ratio 正常"),
        ("cp950", "收入 比率 臺北"),
        ("cp950", "年齡 負債 高雄"),
    ],
)
def test_windows_code_pages(encoding, words, loans):
    first, second, place = words.split()
    frame = loans.set_axis([first, second, "region", "late"], axis=1).replace({"east": place})
    table = read_table(text(frame).encode(encoding))
    assert list(table.frame) == list(frame)
    assert [(note.code, table.detected.encoding in note.message) for note in table.notes] == [("encoding", True)]
    assert table.frame["region"].tolist() == frame["region"].tolist()


def test_pound_signs_are_not_taken_for_letters(loans, assert_loans):
    assert_loans(
        read_table(text(loans.assign(income=loans.income.map("£{:,.2f}".format))).encode("cp1252")), "encoding"
    )


def test_the_only_accent_may_come_last(loans):
    table = read_table((text(pd.concat([loans] * 40)) + "1.5,0.2,Zürich,no\n").encode("cp1252"))
    assert (table.detected.encoding, table.frame["region"].iloc[-1]) == ("cp1252", "Zürich")


def test_a_damaged_byte_does_not_garble_the_rest(loans):
    data = text(loans.replace({"east": "서울특별시"})).encode() + b"1.5,0.2,w\xffst,no\n"
    table = read_table(data, options=Settings(encoding="utf-8"))
    assert "서울특별시" in table.frame["region"].cat.categories
    assert [note.code for note in table.notes] == ["encoding"]


def test_options_overrule_detection(loans, assert_loans):
    content = "a;b;c;d\n1;2;east;no\n" + text(loans, sep=";", decimal=",")
    options = Settings(encoding="latin-1", separator="semicolon", header_row=3, decimal=",")
    assert_loans(read_table(content.encode(), options=options), "skipped_rows")
    assert len(read(text(loans), header_row=0)) == 81
    assert list(read(text(loans), columns=("late", "ratio")).frame) == ["ratio", "late"]


def test_chosen_columns_keep_the_rows_where_they_are_blank(loans):
    loans.loc[10:30, "ratio"] = np.nan
    content = with_line(with_line(text(loans), 35, ""), 30, HEADER.strip())
    table = read(content, columns=("ratio",))
    np.testing.assert_array_equal(table.frame["ratio"], loans["ratio"])
    assert table.lines.tolist() == read(content).lines.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "klingon"}, "no encoding called 'klingon'"),
        ({"encoding": "hex"}, "no encoding called 'hex'"),
        ({"encoding": "ascii"}, "not in the encoding 'ascii'"),
        ({"separator": '"'}, "cannot be a separator"),
        ({"header_row": 500}, "Row 500 is empty or past the end"),
        ({"decimal": ";"}, "no choice of decimal called ';'"),
        ({"columns": ("incme",)}, "Did you mean 'income'"),
        ({"types": (("laet", "text"),)}, "Did you mean 'late'"),
        ({"types": (("late", "numerc"),)}, "Did you mean 'numeric'"),
        ({"sample": 10, "target": "laet"}, "Did you mean 'late'"),
    ],
)
def test_a_wrong_option_is_named(options, message, loans):
    with pytest.raises(FourfoldError, match=message):
        read(text(loans.replace({"east": "süd"})), **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n \n,,\n", "empty"),
        (HEADER.encode(), "no rows"),
        (b"%PDF-1.7", "PDF"),
        (b'[{"a": 1}]', "JSON"),
        (b"<html><table>", "web page"),
        (bytes(range(256)) * 9, "does not hold a table"),
    ],
)
def test_what_is_no_table_is_refused_by_name(data, message):
    with pytest.raises(FourfoldError, match=message):
        read_table(data)


def test_content_counts_for_more_than_the_name(loans, assert_loans):
    assert_loans(read_table(text(loans, sep="\t").encode(), "export.xls"))
    assert_loans(read_table(gzip.compress(text(loans).encode()), "loans.csv"))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("loans.csv", text(loans))
        file.writestr("__MACOSX/._loans.csv", "x")
    assert_loans(read_table(archive.getvalue()))


def test_paths(tmp_path, loans, assert_loans):
    (tmp_path / "loans.csv").write_text(text(loans))
    assert_loans(read_path(tmp_path / "loans.csv"))
    with refused(str(tmp_path / "lost.csv"), code="no_file"):
        read_path(tmp_path / "lost.csv")
    with refused(code="is_folder"):
        read_path(tmp_path)


def test_floats_come_back_exactly():
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(0, 30, (200, 3)), columns=list("abc"))
    pd.testing.assert_frame_equal(read(text(frame)).frame, frame, check_exact=True)
