import gzip

import pytest

from council.agent.browse import read
from council.agent.search import Searcher
from council.checkout.edits import fix_from_edits
from council.data.fix import Edit
from council.errors import Refused
from council.source.encoding import as_source, decode


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Grüße", "cp1252"),
        ("x = 1\n" * 50_000 + "# café\n", "cp1252"),
        ("\x1b[31mFAILED\x1b[0m café\n" * 5, "utf-8"),
        ("select 1 from t\r\n", "utf-16-le"),
        ("select 1 from t\r\n", "utf-16"),
        ("x = 1\n", "utf-32"),
        ("a\x01b\n", "ascii"),
        ("echo '\x07'\n", "ascii"),
        ("rem Grüße\r\n\x1a", "cp1252"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?><a>żółć</a>', "iso-8859-2"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><a>在\\</a>', "shift_jis"),
        ("// 返回温度的单位，用于显示\n", "gbk"),  # noqa: RUF001
    ],
    ids=[
        "short",
        "late accent",
        "coloured",
        "no mark",
        "utf-16",
        "utf-32",
        "SOH",
        "BEL",
        "SUB",
        "xml",
        "sjis",
        "gbk",
    ],
)
def test_text_is_read_and_written_back_the_same(text, encoding):
    data = text.encode(encoding)
    assert (decode(data), as_source(data).text, as_source(data).encode(text)) == (text, text, data)


def test_a_python_file_is_in_the_encoding_that_it_declares():
    assert "żółć" in as_source("# coding: iso-8859-2\nx = 'żółć'\n".encode("iso-8859-2"), "a.py").text


def test_new_text_is_written_in_the_files_encoding_or_refused(repo):
    def edited(comment):
        repo.write({"T.java": f'class T {{\n  // {comment}\n  String u() {{ return "C"; }}\n}}\n'.encode("gbk")})
        return fix_from_edits(repo.checkout(), [Edit(path="T.java", old='"C"', new='"°C"')]).changes[0].after

    assert '"°C"' in edited("返回温度的单位，用于显示").decode("gbk")  # noqa: RUF001
    with pytest.raises(Refused, match="encoding is uncertain"):
        edited("温度单位")  # So short that it is taken for Big5.


@pytest.mark.parametrize(
    ("path", "encoding", "pattern"),
    [("stock.c", "shift_jis", "在庫が足り"), ("report.sql", "utf-16", "return"), ("app.pbxproj", "utf-8", "return")],
)
@pytest.mark.usefixtures("either_narrowing")
def test_grep_finds_what_read_shows(repo, path, encoding, pattern):
    line = 'const char *m(void) { return "在庫が足りません"; }'
    repo.commit(
        {".gitattributes": "*.pbxproj binary\n", path: f"{line}\n".encode(encoding), "calc.py": b"return\0\0\1"}
    )
    assert f"1\t{line}" in read(repo.checkout(), path)
    assert Searcher(repo.checkout()).grep(pattern)[0] == f"{path}\n1:\t{line}"


def test_compressed_data_is_binary():
    assert as_source(gzip.compress(str(list(range(5000))).encode(), mtime=0)) is None


def test_new_text_in_xml_is_in_the_declared_encoding(repo):
    repo.write({"a.xml": b'<?xml version="1.0" encoding="ISO-8859-1"?>\n<a>Jose</a>\n'})
    (change,) = fix_from_edits(repo.checkout(), [Edit(path="a.xml", old="Jose", new="José")]).changes
    assert change.after.endswith(b"<a>Jos\xe9</a>\n")


def test_a_character_with_two_codes_in_shift_jis_keeps_its_own(repo):
    before = "// 在庫が足りません。確認してください ".encode("cp932") + b"\xfb\xfc \xee\xe0\nint x = 1;\n"
    repo.write({"a.c": before})
    (change,) = fix_from_edits(repo.checkout(), [Edit(path="a.c", old="x = 1", new="x = 2")]).changes
    assert change.after == before.replace(b"x = 1", b"x = 2")
    assert "在庫が足りません" in read(repo.checkout(), "a.c")
