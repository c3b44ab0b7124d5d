"""The values that options take. Free of heavy imports, so that `--help` can list them."""

from typing import Literal

Repeats = Literal["written", "unfold"]
PresetName = Literal["network", "melody"]
LinesName = Literal["parts", "voices", "melody"]
KeyMethod = Literal["tracker", "communities"]
Features = Literal["first-order", "pitch", "full"]
Split = Literal["grouped", "random"]
StudyName = Literal[
    "style", "information", "memory", "keys", "modes", "blind-test", "history", "counterpoint", "attribution"
]
NONE_OF_THESE = "none of these"
PredictorName = Literal["mixture", "ppm"]
Given = Literal["pitch", "all"]
# Surprisal can also hear the other voices.
GivenOrVoices = Literal["pitch", "all", "voices"]
Escape = Literal["a", "b", "c", "d", "ax"]
OneMemory = Literal["long", "short"]
Memory = Literal["long", "long+", "short", "both", "both+"]
Target = Literal["pitch", "onset", "both"]
Rule = Literal["both", "informative", "idiom"]
GeneratorName = Literal["first-order", "variable", "mixture"]
Direction = Literal["both", "lower", "raise"]
Between = Literal["both", "together", "follows"]
Unit = Literal["composer", "work", "piece"]
NullModel = Literal["random", "rewired", "shuffled"]

TABLE_SUFFIXES = (".csv", ".parquet", ".json", ".xlsx")
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
RESULT_SUFFIXES = (*TABLE_SUFFIXES, *FIGURE_SUFFIXES)
SCORE_SUFFIXES = (".mid", ".midi", ".musicxml", ".xml", ".abc")
# BIDS events, and sampled arrays.
REGRESSOR_SUFFIXES = (".tsv", ".npz", ".mat")
ROMANTEXT_SUFFIXES = (".rntxt", ".txt")
# For other tools: GraphML, and the edge lists of muxViz and of pymnet.
NETWORK_SUFFIXES = (".graphml", ".edges", ".multiplex")
GRAPH_SUFFIXES = (*TABLE_SUFFIXES, *NETWORK_SUFFIXES)
