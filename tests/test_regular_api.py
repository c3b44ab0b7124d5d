"""The public names are regular: they are documented alike, and take the same kinds of input."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scores import kern

import melograph as mg

PIECES = Path(__file__).parent / "stored" / "pieces.abc"
# The functions whose first argument is a corpus, or graphs, and that need nothing else.
OF_A_CORPUS = {
    name: function
    for name in mg.__all__
    if inspect.isfunction(function := getattr(mg, name))
    and (parameters := list(inspect.signature(function).parameters.values()))
    and parameters[0].name in ("corpus", "source", "graphs")
    and all(other.default is not other.empty for other in parameters[1:])
}


@pytest.mark.parametrize("name", mg.__all__)
def test_a_public_name_has_its_arguments_and_an_example(name):
    documented = getattr(mg, name)
    text = inspect.getdoc(documented)
    assert ">>>" in text
    if inspect.isfunction(documented):
        arguments = inspect.signature(documented).parameters
        described = text.partition("Parameters\n----------")[2].partition("\nExamples\n")[0]
        assert [argument for argument in arguments if argument not in described] == []


@pytest.mark.parametrize("name", OF_A_CORPUS)
def test_an_empty_corpus_gets_a_clear_error(name):
    options = {"folds": 2} if name == "surprisal" else {}
    with pytest.raises(mg.MelographError, match="no pieces"):
        OF_A_CORPUS[name](mg.read(PIECES)[[]], **options)


@pytest.mark.parametrize("name", OF_A_CORPUS)
def test_a_path_and_a_pandas_table_do_as_their_corpus_does(name):
    options = {"folds": 2} if name == "surprisal" else {}

    def result(source):
        try:
            found = OF_A_CORPUS[name](source, **options)
        except mg.MelographError as error:  # three pieces are too few for some, and too many for others
            return str(error)
        return found.to_dicts() if isinstance(found, pl.DataFrame) else type(found)

    corpus = mg.read(PIECES)
    assert result(PIECES) == result(mg.to_pandas(corpus)) == result(corpus)


def test_sequences_keep_their_preset():
    corpus = mg.read(PIECES)
    assert_frame_equal(mg.analyze(mg.to_sequences(corpus)), mg.analyze(corpus, preset="melody"))
    assert_frame_equal(mg.analyze(mg.to_sequences(corpus, preset="network")), mg.analyze(corpus))


@pytest.mark.parametrize("made", [mg.graph, lambda path: mg.to_sequences(path, preset="network")])
@pytest.mark.parametrize("option", [{"preset": "melody"}, {"view": "interval"}, {"lines": "melody"}])
def test_what_is_made_refuses_to_be_made_otherwise(made, option):
    with pytest.raises(mg.MelographError, match=next(iter(option))):
        mg.graph(made(PIECES), **option)


def test_graphs_keep_their_order():
    graphs = mg.graph(PIECES, order=2)
    assert mg.graph(graphs, order=2, preset="network", view="pitch") is graphs
    with pytest.raises(mg.MelographError, match="order=3"):
        mg.graph(graphs, order=3)


def test_labels_may_be_a_frame():
    labels = mg.to_pandas(pl.DataFrame({"File": ["pieces.abc#2"], "Style": ["=waltz"]})).set_index("File")
    assert mg.read(PIECES, labels=labels).pieces["label"].to_list() == [None, "=waltz", None]


def test_the_library_names_no_flag():
    source = Path(mg.__file__).parent
    files = [path for path in source.rglob("*.py") if path.relative_to(source).parts[0] != "cli"]
    lines = [
        line
        for path in files
        for line in path.read_text("utf-8").splitlines()
        if "Error(" in line or line.lstrip().startswith(('"', 'f"'))
    ]
    assert [line for line in lines if re.search(r"""[ "`]--(?!help)[a-z]""", line)] == []


def test_the_command_line_shows_options_as_flags(cli):
    assert "give exactly one of --train, --model and --folds" in cli("surprisal", PIECES).err


def test_help_needs_no_heavy_library():
    code = "import sys; from melograph.cli import app; from melograph.cli.help import _views, _measures;"
    code += "print('numpy' in sys.modules); _views(); _measures(True); print({'polars', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "set()"]


def test_kern_phrase_marks_end_phrases():
    tune = kern("**kern", "{4c", "4d}", "{4e", "4f", "4g}", "4a;", "4b", "*-")
    assert tune.table()["phrase_end"].to_list() == [False, True, False, False, True, True, False]
