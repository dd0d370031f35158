import pytest

import jaxtext as jt
from jaxtext.cli.app import main


def test_the_advice_on_an_export_works_as_printed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = ['"ann, bo, cy",C++ e-mail © 2019 Press'] * 2 + ["di,C++ #jax"]
    (tmp_path / "a.csv").write_text("\n".join(["who,text", *rows]), "utf-8")

    def run(options):
        with pytest.raises(SystemExit, match="0"):
            main(f"fit a.csv --model lsa --topics 1 --authors who {options}".split())
        return capsys.readouterr().err

    advice = run("")
    for flag in "--drop-duplicates", "--drop-copyright", "--read author_separator=','":
        assert flag in advice
    flags = "--drop-duplicates --drop-copyright --read author_separator=, --tokenized"
    assert "Warning" not in run(f"{flags} --out r.jaxtext")
    corpus = jt.load("r.jaxtext").corpus
    assert (corpus.ids, corpus.vocabulary) == ((0, 2), ("#jax", "C++", "e-mail"))
