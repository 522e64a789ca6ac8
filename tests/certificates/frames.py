"""The data frames behind the version 1 certificates named frame.*.cert."""

import pandas as pd
import polars as pl
import pyarrow as pa

LEVELS = ["low", "mid", "high"]
FRAMES = {
    "text-markers": pd.DataFrame(
        {"v": ["NA", "EU", "N/A", "?"], "w": ["1", "NaN", "2", "2"], "d": [0, 1, 1, 0]}
    ),
    "text-numbers": pd.DataFrame({"v": ["3.1", "3.10", "4"], "w": ["a", "a ", "b"], "d": [0, 1, 1]}),
    "categories": pd.DataFrame(
        {
            "v": pd.Categorical(["NA", "EU", "AS"]),
            "w": pd.Categorical([10, 2, 2]),
            "d": pd.Categorical(LEVELS),
        }
    ),
    "ordered": pd.DataFrame({"v": pd.Categorical(LEVELS, LEVELS, ordered=True), "d": [0, 1, 2]}),
    "enum": pl.DataFrame({"v": pl.Series(LEVELS, dtype=pl.Enum(LEVELS)), "d": [0, 1, 2]}),
    "dictionary": pa.table(
        {"v": pa.DictionaryArray.from_arrays([0, 1, 2], ["3", "2", "1"], ordered=True), "d": [0, 1, 2]}
    ),
    "nanoseconds": pd.DataFrame({"v": pd.to_datetime([1, 2, 3000]), "d": [0, 1, 2]}),
    "days": pd.DataFrame({"v": pd.to_datetime(["2020-01-02", "2020-01-01", None]), "d": [0, 1, 1]}),
    "roles": pd.DataFrame(
        {"u": [0.5, 1.5, 2.5], "v": ["x", "", "x"], "w": ["1%", "2%", "1%"], "d": [1, 1, 1]}
    ),
    "rows": [["1", "NA", "p"], ["1.0", "EU", "q"], [2, "EU", "q"]],
}
