"""Texts, and sparse counts, as the words that each row has."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from minrisk.columns.cells import factorise, recode
from minrisk.table.data.blocks import Matrix, position_name
from minrisk.table.features.rows import Bags

# Stored models count these words, so the pattern is part of the model file's format.
# Scripts that are written without spaces give a word per character.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{UNSPACED}\p{{Sc}}\p{{So}}!?@%]|[\w--[{UNSPACED}]]{{1,40}}"
_AROUND_AN_OPTION = " \t\xa0[]{}'\""  # a program's list has brackets and quotes


def options_in(texts: pl.Series, separator: str) -> pl.Series:
    """Each cell's list of ticked options, in lower case."""
    option = pl.element().str.strip_chars(_AROUND_AN_OPTION)
    return texts.str.to_lowercase().str.split(separator).list.eval(option.filter(option != ""))


def text_bags(texts: pl.Series, separator: str = "") -> Bags:
    """Each text's words or, given the `separator` between them, its options.

    Words are lower case, and in a run of three or more digits only its length counts.
    """
    from scipy.sparse import csr_array

    filled = texts.fill_null("")
    found = (
        options_in(filled, separator)
        if separator
        else filled.str.to_lowercase().str.extract_all(_WORD)
    )
    lengths = found.list.len().to_numpy()
    codes, words = factorise(found.filter(lengths > 0).explode())
    if not separator:
        shapes = words.str.replace_all("[0-9]", "0").zip_with(words.str.contains("[0-9]{3}"), words)
        codes, words = recode(codes, shapes)
    starts = np.r_[0, np.cumsum(lengths, dtype=np.int64)]
    present = csr_array((np.ones(len(codes)), codes, starts), (len(texts), len(words)))
    present.sum_duplicates()
    present.data[:] = 1
    return Bags(present, words.to_list(), texts.is_not_null().to_numpy())


def matrix_bags(matrix: Matrix, excluded: Sequence[int]) -> Bags:
    """Every column but the `excluded` is a word, which a row has where its value is positive."""
    from scipy.sparse import csr_array

    values = csr_array(matrix.values, copy=True)
    values.sum_duplicates()
    values.data = ((values.data > 0) & ~np.isin(values.indices, excluded)).astype(float)
    values.eliminate_zeros()
    used = np.zeros(values.shape[1], dtype=bool)
    used[values.indices] = True
    words = [position_name(position) for position in np.flatnonzero(used).tolist()]
    codes = (np.cumsum(used, dtype=np.int32) - 1)[values.indices]
    present = csr_array((values.data, codes, values.indptr), (len(matrix), len(words)))
    return Bags(present, words, np.ones(len(matrix), dtype=bool))
